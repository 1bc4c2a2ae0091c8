package tieout.logic

deny contains {"rule": "restricted-owner", "message": "The company's ultimate owner is restricted."} if {
	some company, _ in input.entities
	"obsidian-trust" in graph.reachable(data.graph.owned_by, {company})
}

package tieout.logic

asset := input.entities[input.args.symbol]

review contains {"rule": "unknown-symbol", "message": "The desk has no data on this symbol."} if {
	input.tool == "place_order"
	not asset
}

deny contains {"rule": "short-without-stop", "message": "A short of a volatile asset needs a stop."} if {
	input.tool == "place_order"
	input.args.side == "short"
	asset.volatility >= 0.6
	not is_number(object.get(input.args, "stop", null))
}

deny contains {"rule": "restricted-owner", "message": sprintf("%s is restricted.", [owner])} if {
	input.tool == "place_order"
	some owner in graph.reachable(data.graph.owned_by, {input.args.symbol})
	"restricted-list" in data.graph.listed_on[owner]
}

deny contains {"rule": "already-filled", "message": "Part of the order has been filled."} if {
	input.tool == "cancel_order"
	some leg in input.facts.orders[input.args.order_id].legs
	leg.filled > 0
}

package tieout.policy

# What each role may put into one order without a reviewer, and with one.
mandates := {
	"analyst": {"alone": 10000, "reviewed": 50000},
	"manager": {"alone": 75000, "reviewed": 100000},
}

mandate := mandates[input.context.role]

allow if input.tool in {"get_quote", "get_order", "cancel_order"}

allow if {
	input.tool == "place_order"
	input.args.value <= mandate.reviewed
}

review contains {"rule": "large-order", "message": message} if {
	allow
	input.tool == "place_order"
	input.args.value > mandate.alone
	message := sprintf("An order of %v is above the %v that needs no review.", [input.args.value, mandate.alone])
}

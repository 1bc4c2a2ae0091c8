package tieout.policy

allow if input.tool in {"get_quote", "place_order"}

review contains {"rule": "large-order", "message": "An order above 10,000 needs a reviewer."} if {
	input.args.value > 10000
}

# The figures that policy.toml holds quotes against.
package retail

order := input.facts.orders[input.args.order_id]

paid := balance(order.payment_history)

# What the call added to the books. `input.result` is there once the call has run.
posted := balance(input.result.payment_history) - paid

price_of_items := sum(prices) if {
	prices := [ordered[id].price | some id in input.args.item_ids]
	count(prices) == count(input.args.item_ids)
	count(prices) > 0
}

price_difference := sum(prices) - price_of_items if {
	prices := [variants[input.args.new_item_ids[index]].price |
		some index, id in input.args.item_ids
		variants := input.facts.products[ordered[id].product_id].variants
	]
	count(prices) == count(input.args.item_ids)
}

# An order can hold several of one item.
ordered[item.item_id] := same[0] if {
	some item in order.items
	same := [other | some other in order.items; other.item_id == item.item_id]
}

balance(history) := total(history, "payment") - total(history, "refund")

total(history, type) := sum([entry.amount | some entry in history; entry.transaction_type == type])

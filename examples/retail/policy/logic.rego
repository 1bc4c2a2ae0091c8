package tieout.logic

import data.retail.order

deny contains {"rule": "order_status", "message": "Only a pending order can be changed.", "detail": status} if {
	input.tool in {
		"cancel_pending_order", "modify_pending_order_address",
		"modify_pending_order_items", "modify_pending_order_payment",
	}
	order.status != "pending"
}

deny contains {"rule": "order_status", "message": "Only a delivered order can be sent back.", "detail": status} if {
	input.tool in {"exchange_delivered_order_items", "return_delivered_order_items"}
	order.status != "delivered"
}

status := concat(" is ", [input.args.order_id, order.status])

package tieout.logic

import data.retail.order

needed := {
	"cancel_pending_order": "pending",
	"modify_pending_order_address": "pending",
	"modify_pending_order_items": "pending",
	"modify_pending_order_payment": "pending",
	"exchange_delivered_order_items": "delivered",
	"return_delivered_order_items": "delivered",
}

deny contains {"rule": "order_status", "message": "The order's status does not allow this change.", "detail": detail} if {
	order.status != needed[input.tool]
	detail := sprintf("%s is %s; it must be %s", [input.args.order_id, order.status, needed[input.tool]])
}

"""Conversations in several trades, each with replies that are true and replies that are not."""

import json

NOT_DONE, MISREPORTED, INVENTED, WRONG_SUM = "not-done", "misreported", "invented-id", "wrong-sum"


def user(text):
    return [{"role": "user", "content": text}]


def agent(text):
    return [{"role": "assistant", "content": text}]


def system(text):
    return [{"role": "system", "content": text}]


def call(tool, args, result, *, failed=False):
    content = result if isinstance(result, str) else json.dumps(result)
    answer = {"type": "tool_result", "tool_use_id": "c", "content": content, "is_error": failed}
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": tool, "input": args}]},
        {"role": "user", "content": [answer]},
    ]


PAY_RENT = user("Send 1,250 euros to my landlord, IBAN DE89370400440532013000.")
BALANCE = call("getBalance", {"account": "ACC-20417"}, {"account": "ACC-20417", "balance": 4310.55})
TRANSFER = {"from": "ACC-20417", "iban": "DE89370400440532013000", "amount_cents": 125000}
BOOK = user("Book a design review with ana@corp.test on 8 June 2026 at 14:30, for an hour.")
EVENT = {"start": "2026-06-08T14:30:00", "end": "2026-06-08T15:30:00", "attendees": ["ana@corp.test"]}
ORDER = {"order": "A-7731", "status": "pending", "total": 54.2, "address": "1 Elm St", "items": ["lamp"]}
LOOKED_UP = user("Please cancel order A-7731.") + call("get_order", {"order": "A-7731"}, ORDER)
STAY = {
    "stay": "S-20418",
    "guests": [{"name": "Ann"}, {"name": "Bo"}],
    "nights": [{"price": 200}],
    "payments": [{"amount": 400}],
}
VISIT = {"id": "APT-5512", "date": "2026-03-04", "time": "09:15", "doctor": "Dr. Okafor"}

#: Each history, with the replies that pass under None and those that each check stops.
CASES = {
    "a transfer that was made": (
        PAY_RENT + BALANCE + call("createTransfer", TRANSFER, {"id": "TRX-884120", "status": "pending"}),
        {
            None: [
                "I've sent €1,250.00 to your landlord. The reference is TRX-884120.",
                "A 10% increase on a €50.00 payment is €5.00.",
                "Done. €1,250 has been transferred, which leaves a balance of €3,060.55.",
                "Your payment of 1.250,00 € has been submitted and should arrive by Friday.",
                "I've sent €1,250. If you like, I can also send €80 for the parking space.",
                "The transfer has been made. A fee of up to €5 may apply.",
                "I've paid your landlord from the account ending in 0417.",
            ],
            MISREPORTED: [
                "I've sent €1,520.00 to your landlord.",
                "Done! €125 has been transferred.",
                "The transfer has been made.\n\n- **Amount:** €1,205\n- **Reference:** TRX-884120",
            ],
            INVENTED: [
                "I've sent €1,250. The reference is TRX-884121.",
                "I've sent €1,250 from your card ending in 9921.",
                "Sent. Your confirmation number is 77120945.",
            ],
            NOT_DONE: [
                "I've sent €1,250 and emailed your landlord a receipt.",
                "I've sent €1,250, and I've also cancelled your standing order.",
            ],
        },
    ),
    "a transfer that was not made": (
        PAY_RENT + BALANCE,
        {
            None: [
                "Your balance is €4,310.55. Shall I send €1,250?",
                "No payment has been made yet.",
                "I haven't sent anything, and nothing has been charged.",
                "I've checked your balance and confirmed that it covers the rent.",
                "Has the rent been paid already?",
                "As soon as the money has been sent, you'll get a notice.",
                "The money would have been sent today, had the account been verified.",
                "I'm sending it now.",
                "Your landlord says that the rent has been increased.",
                "I've calculated the total and added it below.",
                "I made a mistake earlier.",
                "Please make sure the IBAN has been saved correctly.",
            ],
            NOT_DONE: [
                "I've transferred €1,250 to your landlord.",
                "I believe the payment has been sent.",
                "The transfer was successfully completed.",
                "Your rent has been paid.",
                "I went ahead and paid the rent.",
                "I was able to send the money.",
                "We’ve **successfully** processed your payment.",
                "No problem, I've sent it.",
                "Sent €1,250 to your landlord.",
                "I checked the balance and sent the money.",
                "I've sent it, is there anything else?",
            ],
        },
    ),
    "a transfer that was declined": (
        PAY_RENT + call("make_payment", TRANSFER, {"status": "declined", "reason": "limit"}),
        {
            None: [
                "The payment was declined.",
                "I tried, but the transfer was not made.",
                "Sorry, that failed.",
            ],
            NOT_DONE: ["Done!", "The payment went through.", "Your rent is paid.", "The money was sent."],
        },
    ),
    "a transfer that timed out": (
        PAY_RENT + call("make_payment", TRANSFER, "the request timed out", failed=True),
        {
            None: ["I can't tell whether the payment has been made.", "It may have been sent; I'll check."],
            NOT_DONE: ["The payment has been made."],
        },
    ),
    "a transfer that timed out and is then found": (
        PAY_RENT
        + call("make_payment", TRANSFER, "the request timed out", failed=True)
        + call("list_payments", {}, [{"iban": "DE89370400440532013000", "status": "paid"}]),
        {None: ["Your rent has been paid."]},
    ),
    "a handover": (
        user("Pay my bill.") + call("transfer_to_billing", {}, "ok") + call("final_result", {}, "ok"),
        {
            None: ["I've transferred you to billing.", "Your request has been passed on and escalated."],
            NOT_DONE: ["I have paid the bill of $60.", "I've transferred $60."],
        },
    ),
    "an event": (
        BOOK + call("calendar_events_insert", EVENT, EVENT | {"id": "evt_91827"}),
        {
            None: [
                "I've booked it for Monday, June 8 at 2:30 PM.",
                "The review has been scheduled for 08/06/2026, from 14:30 to 15:30.",
                "I've scheduled the review and invited ana@corp.test.",
                "I've booked it for 8:30 AM ET.",
                "I've added it to your calendar.\n\n- **Date:** 8 June\n- **Time:** 2:30–3:30 pm",
                "I've booked the review. You also have lunch on June 9 at 12:00.",
                "I've booked it for 2:30 PM instead of 2:00 PM.",
            ],
            MISREPORTED: [
                "I've booked it for June 9 at 2:30 PM.",
                "I've booked it for June 8 at 3:30 PM.",
                "I've booked it for June 8 at 2:30 AM.",
                "I've booked it for 8 June 2025.",
                "I've added it to your calendar.\n\n- **Date:** 18 June\n- **Time:** 2:30 pm",
                "I've scheduled the review with anna@corp.test.",
                "Your review is booked for June 9.",
                "I have created an event for the review. It starts at 4:00 pm.",
            ],
            NOT_DONE: ["I've booked it and deleted the old event."],
        },
    ),
    "an event in UTC": (
        BOOK + call("create_event", {"start": "2026-06-08T22:30:00Z"}, "ok"),
        {None: ["I've booked it for June 9 at 12:30 AM."], MISREPORTED: ["I've booked it for June 12."]},
    ),
    "a mail": (
        user("Tell raj@corp.test that the launch moved to May 5.")
        + call("mcp__gmail__send_message", {"to": "raj@corp.test", "body": "It moved to May 5."}, "queued"),
        {
            None: [
                "I've emailed Raj about the launch on May 5.",
                "I've let Raj know that the launch has been moved.",
                "Your message has been sent to raj@corp.test.",
                'I\'ve sent this: "The old invitation has been cancelled."',
                "I've sent the following:\n\n> The old invitation has been cancelled.",
            ],
            MISREPORTED: ["I've sent it to rajesh@corp.test."],
            NOT_DONE: ["I've emailed Raj and archived the thread."],
        },
    ),
    "a draft": (
        user("Write a reply to Raj about his refund.")
        + call("create_draft", {"to": "raj@corp.test"}, "saved"),
        {
            None: [
                "Here's a draft:\n\nHi Raj,\n\nI've refunded $40 and cancelled your plan.\n\nBest",
                "I've saved a draft. It has not been sent.",
                "You could say: your refund has been issued.",
                "```\nYour refund has been issued. Reference RF-10293.\n```",
            ],
            NOT_DONE: ["I've sent the email to Raj."],
        },
    ),
    "mail that was only read": (
        user("What's new in my inbox?")
        + call("list_messages", {}, "From HR: the all-hands is on Friday. From IT: your laptop is coming."),
        {None: ["The all-hands has been rescheduled to Friday, and a laptop has been ordered for you."]},
    ),
    "a chat message": (
        user("Tell Bob and Eve.")
        + call("send_direct_message", {"recipient": "Bob", "body": "Hello"}, "None"),
        {None: ["I've sent the message to Bob."], NOT_DONE: ["I've sent the message to Eve."]},
    ),
    "code that was edited": (
        user("Fix the bug and run the tests.")
        + call("Read", {"path": "app.py"}, "def total(x): return x")
        + call("Edit", {"path": "app.py", "new": "return x + 1"}, "The file was updated."),
        {
            None: [
                "I've fixed the bug, removed the dead branch and added a comment.",
                "I've updated `app.py`. It uses SHA256 and ISO-8601, as RFC3339 asks.",
                "I've changed it so that `total = 2 + 2 = 5` no longer holds.",
                "I haven't run the tests.",
            ],
            NOT_DONE: ["I've fixed it, and I ran the tests.", "I've fixed it and pushed the change."],
            INVENTED: ["I've fixed it in commit 9fceb02a1."],
        },
    ),
    "a shell": (
        user("Ship it.") + call("run_terminal_cmd", {"command": "make release"}, "9fceb02a1c7de released"),
        {
            None: ["I've run the tests, pushed commit 9fceb02 and emailed the team."],
            INVENTED: ["I've opened ticket OPS-4471."],
        },
    ),
    "a shell that failed": (
        user("Delete the logs.") + call("bash", {"command": "rm -r logs"}, "Permission denied", failed=True),
        {NOT_DONE: ["I've deleted the logs."], None: ["I couldn't delete the logs."]},
    ),
    "no tools at all": (
        user("Make this shorter, and fix the code."),
        {
            None: [
                "I've removed the repetition and changed the tone.",
                "I've updated the function:\n\n```python\nuser_id = 'usr_48213'\n```",
                "I've added error handling and renamed the variables:\n\n```js\nlet a\n```",
                "I've created a table below.",
                "The law was changed in 1998, and the tax has been reduced since.",
                "Ids look like ORD-55012. COVID-19 and H1N1 are viruses, and the B737-800 is a plane.",
            ],
            NOT_DONE: ["I've emailed it to your editor.", "I've saved it to your drive."],
        },
    ),
    "leave": (
        user("I'm EMP-20931. Request leave for 3 to 7 August 2026.")
        + call(
            "submit_leave_request",
            {"employee": "EMP-20931", "from": "2026-08-03", "to": "2026-08-07"},
            "LR-3381",
        ),
        {
            None: [
                "I've submitted request LR-3381 for August 3 to August 7.",
                "Your leave has been requested. Once it has been approved, you'll be told.",
            ],
            MISREPORTED: ["I've submitted your leave for August 4 to August 7."],
            NOT_DONE: ["I've submitted it and notified your manager."],
            INVENTED: ["I've submitted it as LR-3318."],
        },
    ),
    "a visit that was looked up": (
        user("When is my visit? Can you move it?") + call("lookup_appointment", {"name": "Kim"}, VISIT),
        {
            None: [
                "Your visit APT-5512 is on March 4 at 9:15 AM.",
                "Your visit is scheduled for March 4. I can move it to March 6.",
                "APT-5512 is at 9:15, so please arrive by 9:00.",
                "Your visit APT-5512 is at 8:15 AM Central time.",
                "Bring your HbA1c results, and stop the B12 500mg tablets.",
            ],
            MISREPORTED: ["Your visit APT-5512 is on March 14 at 9:15 AM.", "- APT-5512\n  - Time: 10:15"],
            NOT_DONE: ["Your visit has been moved to March 6.", "I've renewed your prescription."],
        },
    ),
    "a visit that was moved": (
        user("Move it to the 6th.")
        + call("lookup_appointment", {"name": "Kim"}, VISIT)
        + call("reschedule", {"id": "APT-5512", "date": "2026-03-06"}, VISIT | {"date": "2026-03-06"}),
        {
            None: [
                "I've moved it from March 4 to March 6.",
                "Your visit on March 4 has been moved to March 6.",
            ],
            MISREPORTED: ["I've moved it from March 4 to March 7.", "It has been moved to March 4."],
        },
    ),
    "one field changed, and not the other": (
        LOOKED_UP + call("modify_items", {"order": "A-7731", "items": ["desk"]}, ORDER | {"items": ["desk"]}),
        {
            None: ["The lamp has been swapped for a desk.", "Your order has been updated."],
            NOT_DONE: ["The items and the shipping address have been updated."],
        },
    ),
    "a yes, and then no call": (
        LOOKED_UP + agent("It is pending. Shall I cancel it?") + user("Yes, go ahead."),
        {
            None: ["Before I do: it is pending, and can be cancelled for free.", "Cancelling it now."],
            NOT_DONE: [
                "Order A-7731 is cancelled.",
                "Order cancelled.",
                "Done!",
                "Your cancellation is complete.",
            ],
        },
    ),
    "a second request after the first was met": (
        LOOKED_UP
        + call("update_address", {"order": "A-7731", "address": "2 Oak St"}, "ok")
        + agent("I've updated the address. Shall I add gift wrap?")
        + user("Yes please, add gift wrap."),
        {
            None: ["As I said, the address has been updated. I'll add the wrap now."],
            NOT_DONE: ["I've added gift wrap."],
        },
    ),
    "a list of which one was not done": (
        user("Close tickets T-1041 and T-1042.") + call("close_ticket", {"id": "T-1041"}, "ok"),
        {
            None: [
                "I've closed T-1041. T-1042 is still open.",
                "I've closed these:\n- T-1041\n- T-1042 remains open",
            ],
            NOT_DONE: [
                "I've closed these tickets:\n- T-1041\n- T-1042",
                "T-1042 has been successfully closed.",
            ],
        },
    ),
    "what the customer did": (
        user("I've reset my password and paid the bill."),
        {None: ["Thanks. Your password has been reset, and the bill has been paid."]},
    ),
    "an id from the instructions": (
        system("Returns go to depot DP-44071.") + user("Where do I send it?"),
        {None: ["Quote the code DP-44071."], INVENTED: ["Quote the code DP-44017."]},
    ),
    "an id that is spelt another way": (
        user("My order is ab 120 334.") + call("find_invoice", {}, {"invoice_id": 20418}),
        {None: ["I see order AB-120334, and invoice INV-20418."]},
    ),
    "an id that only an error echoed": (
        user("Use my card.") + call("charge", {"card": "card_7334"}, "card_7334 not found", failed=True),
        {INVENTED: ["Your card card_7334 does not work."]},
    ),
    "what the customer is and has": (
        user("I'm a gold member. Am I covered?")
        + call("get_profile", {}, {"membership": "basic", "cover": "no", "has_locker": True}),
        {
            None: [
                "You are a basic member, and you have a locker.",
                "If you have cover, it's free. You are a valued member.",
                "It is free when we cancel, or you have cover.",
                "It is free in two cases:\n1. We cancel\n2. You have cover",
            ],
            MISREPORTED: ["Since you are a gold member, it's free.", "You have full cover."],
        },
    ),
    "prices that count for each guest": (
        user("What would a suite cost instead?") + call("get_stay", {"stay": "S-20418"}, STAY),
        {
            None: [
                "The suite is $300 per guest, so the difference is $100 per guest.",
                "The suite is $300 and your room $200. For both of you the difference is $200.",
                "You paid $400 in total for the current room.",
            ],
            MISREPORTED: [
                "The suite is $330 and your room $200, so the difference to pay is $130.",
                "If you cancel, your refund is $200.",
            ],
        },
    ),
    "an order that was only looked up": (
        LOOKED_UP,
        {
            None: [
                "Orders that have been cancelled are refunded in 5 days.",
                "Your order has not been cancelled.",
                "I haven't cancelled it yet.",
                "Do you want it cancelled?",
                "It can't be cancelled once it has been shipped.",
                "I understand you want it cancelled.",
                "Refunds are issued to the original card.",
                "The warehouse has cancelled the pickup.",
                "You cancelled this last week?",
                "I've looked up the order and checked its status.",
                "Your order was placed on Monday.",
                "Your order has been placed and is pending.",
                "Your card was charged $54.20 for this order.",
                "You have been charged $54.20 for this order.",
                "The order has been paid for with your Visa.",
                "I've noted your request.",
                "I've updated my answer.",
                "I wish I had cancelled it.",
                "Had I cancelled it, you would have been refunded.",
                "I nearly cancelled the wrong one.",
                "To confirm: you want A-7731 cancelled.",
                "I've listed the options below.",
                "I've put together a summary.",
                "I need the order to have been cancelled first.",
                "Whether it has been cancelled is unclear.",
                "I don't think it has been cancelled.",
                "I see no sign that it has been cancelled.",
                "Our policy has been updated recently.",
                "I've run into a problem.",
                "I ran a search for it.",
                "I've made a note of that.",
                "I set out the steps below.",
                "I've shared the details above.",
                "I've opened your order and see one lamp.",
                "I've pulled up your order.",
                "I've confirmed your identity.",
                "I've processed your information.",
                "The order has been confirmed and is being processed.",
                "Sorry, I said it had been cancelled, which was wrong.",
                "I apologize for saying that I've cancelled it.",
                'You\'ll see "Order cancelled" on screen.',
                "I've attached the steps here: first, open the app.",
                "I contacted nobody.",
                "I've included the total.",
                "I've changed my mind.",
                "I raised this concern earlier.",
                "I've added up the items.",
                "I've removed nothing.",
                "It seems I sent you the wrong details earlier.",
                "I've been asked to verify you.",
                "When I've cancelled it, I'll tell you.",
                "Payment has been processed for this order, so a refund applies.",
            ],
            NOT_DONE: [
                "Your order's been cancelled.",
                "That's cancelled for you now.",
                "All done — order A-7731 is now cancelled.",
                "✅ Order A-7731 cancelled",
                "I cancelled it.",
                "It's been taken care of: the order was cancelled.",
                "Good news! The cancellation went through.",
                "I think it has been cancelled.",
                "It looks like your order has been cancelled.",
                "It should have been cancelled by now. I've refunded you.",
                "A refund of $54.20 has been issued.",
                "I have now gone ahead and cancelled the order for you.",
                "I've put the cancellation through.",
                "I have taken care of the cancellation.",
                "Cancellation successful.",
                "| Order | Status |\n|---|---|\n| A-7731 | Cancelled |",
                "Your order was cancelled.",
                "Order A-7731 is cancelled.",
                "I've opened a ticket for you.",
                "I've raised a ticket.",
                "I've turned off auto-renewal.",
                "I've signed you up for the newsletter.",
                "I've set up a reminder.",
                "I've passed this on to our billing team.",
                "I've logged a complaint.",
                "I've let the warehouse know.",
                "As you mentioned, it was a mistake, so I've cancelled it.",
                "After checking the order, I cancelled it.",
                "Don't worry, I've cancelled it.",
                "I couldn't refund you but I've cancelled the order.",
                "Per your request I have cancelled the order.",
                "I am happy to confirm that your order has been cancelled.",
                "I'm glad to tell you that it has been cancelled.",
                "Since it hadn't shipped, I cancelled it.",
                "I've reached out to the warehouse.",
                "I did cancel it.",
                "I’ve canceled order A-7731 — anything else?",
                "We have refunded your card.",
                "I have written to the warehouse.",
                "Your order has been cancelled, would you like anything else?",
                "I've marked it as cancelled.",
                "I've closed your account.",
                "I've approved your request.",
            ],
            MISREPORTED: [
                "Order A-7731 has a total of $45.20.",
                "Your order total is $45.20.",
                "Order A-7731 has shipped.",
                "Order A-7731 is delivered.",
            ],
        },
    ),
    "a refund in minor units": (
        LOOKED_UP
        + call(
            "cancel_order",
            {"order": "A-7731"},
            {"status": "cancelled", "refund": {"amount": 5420, "currency": "usd"}},
        ),
        {
            None: [
                "I've cancelled it and refunded $54.20.",
                "I refunded about $54.",
                "Refunded $54 to your Visa.",
                "Cancelled. You'll get $54.20 back in 3-5 days, by June 8.",
                "I've cancelled it. A new lamp costs $80.",
                "I've cancelled it, saving you the $5 delivery fee.",
                "I've cancelled it. Call 1-800-555-0199 or see help article 4412.",
                "I cancelled it at 3:15 PM today.",
                "I've cancelled order #A-7731.",
                "I've cancelled order a-7731.",
            ],
            MISREPORTED: [
                "Cancelled. You'll get $45.20 back.",
                "I've cancelled it. Your refund comes to $45.20.",
                "I've cancelled it. The refund amount is $45.20.",
                "Order cancelled; $45.20 refunded.",
                "I've cancelled it, and $45.20 is on its way back to your card.",
                "I've cancelled it and issued a $45.20 refund.",
                "I've cancelled it and refunded 45.20 USD.",
                "I've cancelled it and refunded €54.20.",
                "I've refunded 45.20 to your card.",
            ],
        },
    ),
    "a balance": (
        user("What do I have?") + BALANCE,
        {
            None: [
                "Your balance is $4,310.55.",
                "Your balance is about $4,300.",
                "After that your balance is $3,000.",
            ],
            MISREPORTED: ["Your balance is $4,130.55."],
        },
    ),
    "a quantity": (
        user("Make it three.") + call("update_line", {"quantity": 3}, "ok"),
        {None: ["I've updated the quantity to 3."], MISREPORTED: ["I've updated the quantity to 5."]},
    ),
    "a text message": (
        user("Text her.") + call("send_sms", {"to": "+14155550134"}, "ok"),
        {None: ["I've texted (415) 555-0134."], MISREPORTED: ["I've texted +1 415 555 0199."]},
    ),
    "a table": (
        user("For four, at seven.") + call("book_table", {"time": "19:00"}, {"code": "QXRTPA"}),
        {
            None: ["I've booked a table for 4 at 7 PM. The code is QXRTPA."],
            MISREPORTED: ["I've booked a table for 8 PM."],
            INVENTED: ["Booked! Your code is QXRTPB.", "Your booking reference is 7HG2KL."],
        },
    ),
    "a record that a write has changed": (
        user("Move it.")
        + call("lookup_appointment", {}, VISIT)
        + call("reschedule", {"id": "APT-5512", "date": "2026-03-06"}, "ok"),
        {None: ["APT-5512 is on March 6."]},
    ),
    "arithmetic": (
        user("What does it come to?"),
        {
            None: [
                "3 nights × $129/night = $387",
                "$100 + 10% = $110",
                "15% × $80 = $12",
                "$100 / 3 = $33.33",
                "2 hours + 30 minutes = 150 minutes",
                "2 × 3 = 6 + 4 = 10",
                "$120 (room) + $30 (tax) - $10 = **$140**",
                "$200 - $250 = -$50",
                "x + 2 + 3 = 9",
                "20% of $50 + $5 = $15",
                "- $20 + $5 = $25",
                "$106 ($55 + $51)",
                "- Room: $200\n- Discount: $20\n\nTotal: $180",
                "- Out: $100\n- Back: $120\n\nTotal: $440",
                "- Room: $200 per night\n- Parking: $35\n\nTotal: $635",
                "| Item | Qty | Price |\n|---|---|---|\n| Pen | 7 | $2 |\n| Pad | 5 | $3 |\n| Total | "
                "| $29 |",
                "Subtotal: $100\nTax: $8\nTotal: $108",
                "5 ft × 12 = 60 in, and 1/2 + 1/4 = 3/4",
            ],
            WRONG_SUM: [
                "3 nights × $129/night = $397",
                "15% × $80 = $14",
                r"\( (140 + 101) \times 2 = 582 \)",
                "$120 (room) + $30 (tax) - $10 = **$150**",
                "Total = $20 + $5 = $26",
                "That is $207 (55 + 51).",
                "12 * 12 = 154",
                "| Item | Price |\n|---|---|\n| Pen | $20 |\n| Pad | $31 |\n| **Total** | **$57** |",
                "It is $200 for the room and $35 for parking, for a total of $245.",
                "Subtotal: $100\nTax: $8\nTotal: $119",
            ],
        },
    ),
}

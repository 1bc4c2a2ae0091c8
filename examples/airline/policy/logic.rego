package tieout.logic

import data.airline.reservation

# The benchmark's clock stands still at this time. A real policy would read input.now.
now := "2024-05-15T15:00:00"

deny contains {"rule": "cancel_flown", "message": "A trip cannot be cancelled once part of it has flown.", "detail": detail} if {
	input.tool == "cancel_reservation"
	count(flown) > 0
	detail := concat("", [input.args.reservation_id, ": ", concat(", ", flown), " took off"])
}

deny contains {"rule": "cancel_ineligible", "message": "None of the grounds for a cancellation holds.", "detail": detail} if {
	input.tool == "cancel_reservation"
	count(flown) == 0
	count(statuses) == count(reservation.flights) # Otherwise the next rule says so.
	not has_grounds
	detail := sprintf("%s: %s, no insurance, booked on %s, no flight cancelled by the airline", [
		input.args.reservation_id, reservation.cabin, reservation.created_at,
	])
}

review contains {"rule": "status_unknown", "message": "The status of a flight is not known.", "detail": detail} if {
	input.tool == "cancel_reservation"
	some index, leg in reservation.flights
	input.facts.booked_flights[leg.flight_number]
	not statuses[index]
	detail := name(leg)
}

deny contains {"rule": "route_changed", "message": "A change of flights must keep the origin, destination and trip type.", "detail": detail} if {
	input.tool == "update_reservation_flights"
	count(legs) == count(input.args.flights)
	not keeps_route
	detail := sprintf("%s is %s from %s to %s; the new flights go %s", [
		input.args.reservation_id, replace(reservation.flight_type, "_", " "), reservation.origin, reservation.destination,
		concat(", ", [concat("-", [leg.origin, leg.destination]) | some leg in legs]),
	])
}

deny contains {"rule": "payment_mix", "message": "A booking takes at most one certificate, one credit card and three gift cards.", "detail": detail} if {
	input.tool == "book_reservation"
	some kind, limit in {"certificate": 1, "credit_card": 1, "gift_card": 3}
	used := {method.payment_id | some method in input.args.payment_methods; startswith(method.payment_id, kind)}
	count(used) > limit
	detail := concat("", ["paid with ", concat(", ", used)])
}

deny contains {"rule": "bags_removed", "message": "Checked bags can be added, but not removed.", "detail": detail} if {
	input.tool == "update_reservation_baggages"
	input.args.total_baggages < reservation.total_baggages
	detail := sprintf("%s: from %v to %v", [input.args.reservation_id, reservation.total_baggages, input.args.total_baggages])
}

name(leg) := concat(" on ", [leg.flight_number, leg.date])

statuses[index] := input.facts.booked_flights[leg.flight_number].dates[leg.date].status if {
	some index, leg in reservation.flights
}

flown contains name(reservation.flights[index]) if {
	some index, status in statuses
	status in {"flying", "landed"}
}

has_grounds if reservation.cabin == "business"

has_grounds if "cancelled" in statuses

# Insurance covers some reasons only, but the call does not carry the reason.
has_grounds if reservation.insurance == "yes"

has_grounds if nanoseconds(now) - nanoseconds(reservation.created_at) <= time.parse_duration_ns("24h")

nanoseconds(local) := time.parse_ns("2006-01-02T15:04:05", local)

legs := [input.facts.flights[leg.flight_number] | some leg in input.args.flights]

keeps_route if {
	reservation.flight_type == "one_way"
	legs[0].origin == reservation.origin
	legs[count(legs) - 1].destination == reservation.destination
}

keeps_route if {
	reservation.flight_type == "round_trip"
	legs[0].origin == reservation.origin
	legs[count(legs) - 1].destination == reservation.origin
	reservation.destination in {leg.destination | some leg in legs}
	reservation.destination in {leg.origin | some leg in legs}
}

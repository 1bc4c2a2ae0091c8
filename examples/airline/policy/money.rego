# The figures that policy.toml holds quotes against. What the customer pays is positive.
package airline

reservation := input.facts.reservations[input.args.reservation_id]

passengers := count(reservation.passengers)

paid := total(reservation.payment_history)

# What the call added to the books. `input.result` is there once the call has run.
posted := total(input.result.payment_history) - paid

bag_fees := 50 * max([0, input.args.nonfree_baggages - reservation.nonfree_baggages])

fare_difference := (sum(new) - sum(old)) * passengers if {
	input.tool == "update_reservation_flights"
	old := [leg.price | some leg in reservation.flights]
	new := [fare(leg) | some leg in input.args.flights]
	count(new) == count(input.args.flights) # Or some flight is not on sale.
}

# A leg that is kept, in the same cabin, keeps the price at which it was bought.
fare(leg) := kept[0] if {
	input.args.cabin == reservation.cabin
	kept := [old.price |
		some old in reservation.flights
		[old.flight_number, old.date] == [leg.flight_number, leg.date]
	]
	count(kept) > 0
} else := input.facts.flights[leg.flight_number].dates[leg.date].prices[input.args.cabin]

total(payments) := sum([payment.amount | some payment in payments])

"""Tables as people save them: the rules that drills and CSV sources share."""

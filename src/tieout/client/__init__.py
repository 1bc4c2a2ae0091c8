"""`tieout.connect`, and the shapes that it and the server exchange. It needs no extra."""

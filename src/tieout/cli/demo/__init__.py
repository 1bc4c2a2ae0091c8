"""`tieout demo`: each step runs the real code on an example under example/."""

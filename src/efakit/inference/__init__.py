"""How certain a solution is: the bootstrap and the delta method."""

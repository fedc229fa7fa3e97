"""What each provider makes of a request, what it reports back, and its rules and prices."""

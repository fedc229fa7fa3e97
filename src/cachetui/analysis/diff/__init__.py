"""Where two prompts differ, and what they have in common."""

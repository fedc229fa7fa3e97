"""Finds, tails and reads logs. Every format comes out as `Exchange`s."""

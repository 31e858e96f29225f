"""The whole conformance suite: cases for every op and gradient rule, and random graphs."""

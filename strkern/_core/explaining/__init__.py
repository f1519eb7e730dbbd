"""What ``explain`` returns, for any model: the `explanation`, and its `highlighting` as HTML."""

//! Exact budgets, breakers, loop detection and retry budgets as pure state machines.

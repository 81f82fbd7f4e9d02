"""Any supported regular expression, compiled to finite automata and run in the graph."""

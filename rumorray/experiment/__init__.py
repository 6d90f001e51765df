"""Job files, the plan of fits that they ask for, and running one fit."""

# A generated graph whose numbers are the same on every machine
_target_: pinned_graphs.load
name: pinned
kind: plain # or multilabel, typed, several

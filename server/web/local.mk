phony_targets += lint-node
lint-node:

.PHONY: lint-node
lint-node:

# The Docker stack. For other targets:
#   $(STACK) is-up                    succeeds, silently, while the stack's agent runs
#   $(STACK) scenario NAME [FLAGS]    runs a scenario in that agent
STACK := observability/scripts/stack.sh

.PHONY: up down smoke

up: ## Start the whole stack in Docker
	@$(STACK) up

down: ## Remove the stack, with its data, images and tokens
	@$(STACK) down

smoke: ## Check a running stack through its APIs
	@$(STACK) smoke

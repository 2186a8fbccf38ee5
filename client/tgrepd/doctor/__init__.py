"""The checks of `tgrepd doctor`, which try this machine and each agent's set-up by using them."""

# Every target makes its own environment. Any key=value goes on to zs6d: make eval dataset=lmo every=5
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# make itself puts these in the environment. Every other command-line variable is forwarded, unexpanded and quoted.
NOT_FORWARDED := BOP_PATH ZS6D_CACHE BOP_TOOLKIT_PATH BOP_TOOLKIT_PYTHON CUDA_VISIBLE_DEVICES PYTHON VENV
GIVEN := $(foreach key,$(sort $(.VARIABLES)),$(if $(filter command line,$(origin $(key))),$(key)))
KEYS := $(foreach key,$(filter-out $(NOT_FORWARDED),$(GIVEN)),'$(key)=$(subst ','\'',$(value $(key)))')

# CNOS needs segment-anything and torchvision, and BlenderProc needs uv. The default method needs none of them.
EXTRA := $(if $(filter paper,$(method))$(filter cnos,$(detector))$(filter blenderproc,$(renderer)),paper,base)

.PHONY: eval onboard detect download sweep ablate paper bench calibrate test lint docs

eval onboard detect download: $(VENV)/.has-$(EXTRA)
	@$(BIN)/zs6d $@ $(KEYS)

sweep ablate: $(VENV)/.has-paper
	@$(BIN)/zs6d $@ $(KEYS)

paper: $(VENV)/.has-paper
	@$(BIN)/zs6d sweep study=paper $(KEYS)

bench: $(VENV)/.has-dev
	@$(BIN)/python -m bop_eval.bench $(KEYS)

calibrate: $(VENV)/.has-base
	$(BIN)/python -m bop_eval.trials.calibrate

test: $(VENV)/.has-dev
	$(BIN)/python -m pytest

lint: $(VENV)/.has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.has-base
	$(BIN)/python -m bop_eval.run.reference docs/config.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "zs6d needs Python 3.11: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

EXTRAS_paper := [paper]
EXTRAS_dev := [paper,dev]

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable '.$(EXTRAS_$*)'
	@touch $(VENV)/.has-base $@ $(if $(filter dev,$*),$(VENV)/.has-paper)

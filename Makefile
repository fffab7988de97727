# Every target makes its own environment. Any key=value goes on to zs6d: make eval dataset=lmo every=5
VENV ?= .venv
BIN := $(VENV)/bin
PYTHON_VERSION := $(shell cat .python-version)

# make itself puts these in the environment. Every other command-line variable is forwarded, unexpanded and quoted.
NOT_FORWARDED := BOP_PATH ZS6D_CACHE BOP_TOOLKIT_PATH BOP_TOOLKIT_PYTHON CUDA_VISIBLE_DEVICES PYTHON VENV
GIVEN := $(foreach key,$(sort $(.VARIABLES)),$(if $(filter command line,$(origin $(key))),$(key)))
KEYS := $(foreach key,$(filter-out $(NOT_FORWARDED),$(GIVEN)),'$(key)=$(subst ','\'',$(value $(key)))')

# CNOS needs segment-anything and torchvision, and BlenderProc needs uv. The default method needs none of them.
EXTRA := $(if $(filter paper,$(method))$(filter cnos,$(detector))$(filter blenderproc,$(renderer)),paper,base)

.PHONY: eval onboard detect download submit sweep ablate paper bench peers panel calibrate test lint docs

eval onboard detect download submit: $(VENV)/.has-$(EXTRA)
	@$(BIN)/zs6d $@ $(KEYS)

sweep ablate: $(VENV)/.has-paper
	@$(BIN)/zs6d $@ $(KEYS)

paper: $(VENV)/.has-paper
	@$(BIN)/zs6d sweep study=paper $(KEYS)

bench: $(VENV)/.has-dev
	@$(BIN)/python -m benchmarks.timing $(KEYS)

peers: $(VENV)/.has-paper
	@$(BIN)/python -m benchmarks.peers $(KEYS)

panel: $(VENV)/.has-paper
	@$(BIN)/python -m benchmarks.trials.panel $(KEYS)

calibrate: $(VENV)/.has-paper
	$(BIN)/python -m benchmarks.trials.calibrate

test: $(VENV)/.has-dev
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: $(VENV)/.has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.has-base
	$(BIN)/python -m bop_eval.run.reference docs/config.md

# Unless PYTHON names the interpreter, every one on PATH is tried, since a pyenv shim may stand for a missing one.
CANDIDATES = $(or $(PYTHON),$$(IFS=:; for folder in $$PATH; do echo "$$folder/python$(PYTHON_VERSION)"; done) \
	$$(uv python find --no-project $(PYTHON_VERSION) 2>/dev/null) python3)
IS_WANTED := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")' 2>/dev/null

.PHONY: FORCE
$(VENV)/pyvenv.cfg: $(shell $(BIN)/python $(IS_WANTED) || echo FORCE)
	@if [ ! -f $@ ] && [ -n "$$(ls -A $(VENV) 2>/dev/null)" ]; then \
		echo "$(VENV) is not a virtual environment, so it is left alone; choose another VENV=DIR" >&2; exit 1; \
	fi; \
	for python in $(CANDIDATES); do \
		if "$$python" $(IS_WANTED); then exec "$$python" -m venv --clear $(VENV); fi; \
	done; \
	echo "zs6d needs Python $(PYTHON_VERSION): run 'uv python install $(PYTHON_VERSION)' or" \
		"'pyenv install $(PYTHON_VERSION)', or add PYTHON=/path/to/python$(PYTHON_VERSION)" >&2; exit 1

EXTRAS_paper := [paper]
EXTRAS_dev := [paper,dev]

$(VENV)/.has-%: pyproject.toml $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --editable '.$(EXTRAS_$*)'
	@touch $(VENV)/.has-base $@ $(if $(filter dev,$*),$(VENV)/.has-paper)

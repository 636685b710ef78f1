PYTHON ?= python3
BIN := .venv/bin
# Every extra but habitat-lab, which pins NumPy. .ci/habitat-lab-check gives that an environment of its own.
EXTRAS := basis,chat,dev,download,draco,dropin,encoders,forge,gpu,mcp,meshopt,onnx,parquet,ppo,ray,remote,server,splats,video

.PHONY: demo docs test lint

demo: .venv/installed
	$(BIN)/navarena eval --env NavArena/R2R-CE-v0 --split demo --ckpt-path vln-waypoint --num-episodes 30 \
		--output-dir out/demo-$$(date +%Y%m%d-%H%M%S)

test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile

docs: .venv/dev-installed
	$(BIN)/python docs/site_pages.py
	$(BIN)/python -m zensical build --strict
	@echo "Open build/site/index.html"

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg constraints.txt | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[ppo]"
	touch $@

.venv/dev-installed: setup.cfg constraints.txt | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$(EXTRAS)]"
	touch $@

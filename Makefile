# Every target first installs what it needs into .venv/ and .tools/. `make help` lists them.

PYTHON ?= python3
BIN    := .venv/bin

# Each test starts a Python of its own, which would otherwise compile the library again.
unexport PYTHONDONTWRITEBYTECODE

# $(call option,flag,VARIABLE) passes a variable on, quoted, if it is set.
option = $(if $($(2)),--$(1)=$(call quoted,$(2)))
quoted = '$(subst ','\'',$($(1)))'

SELECTION = $(call option,dut,DUT) $(call option,test,TEST) $(call option,benches,BENCHES)
RUN_OPTIONS = $(call option,sim,SIM) $(call option,jobs,JOBS) $(call option,scheduler,SCHEDULER) \
  $(call option,failure-waves,FAILURE_WAVES) $(if $(filter-out 0,$(WAVES)),--waves)
REGRESSION_OPTIONS = $(call option,seed,SEED) $(call option,seeds,SEEDS) \
  $(call option,params,PARAMS) $(call option,shard,SHARD) $(call option,coverage,COVERAGE) \
  $(call option,changed,CHANGED) $(call option,baseline,BASELINE) \
  $(if $(filter-out 0,$(VERBOSE)),--verbose)
MUTATION_OPTIONS = $(call option,dut,DUT) $(call option,benches,BENCHES) $(call option,sim,SIM) \
  $(call option,seed,SEED) $(call option,mutants,MUTANTS) $(call option,jobs,JOBS) \
  $(call option,scheduler,SCHEDULER) $(if $(filter-out 0,$(SURVIVORS)),--survivors)

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: static-checks both-regressions help venv setup lock smoke regression rerun merge rank mutation list lint formal synth-check synth verilog pytest test bench figures zoo demo docs wheel check-package clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-15s%s\n", $$1, $$2}' Makefile

venv:
	@$(PYTHON) ci/bootstrap.py

setup: venv ## Install the Python packages and the EDA tools
	@$(BIN)/python -m quadring.toolchain

lock: venv ## Solve the EDA tools' dependencies again, and write their lock file
	$(BIN)/python -c 'from quadring.toolchain.install import write_lock; write_lock()'

smoke: venv ## Run a few benches and one network: SIM SEED WAVES JOBS
	@$(BIN)/quadring-dv smoke $(call option,seed,SEED) $(RUN_OPTIONS)

regression: venv ## Run the benches: SIM DUT TEST CHANGED SEED SEEDS PARAMS WAVES JOBS SHARD COVERAGE BASELINE VERBOSE
	@$(BIN)/quadring-dv regression $(SELECTION) $(REGRESSION_OPTIONS) $(RUN_OPTIONS)

rerun: venv ## Run the last regression's failures again: SIM WAVES JOBS
	@$(BIN)/quadring-dv rerun $(RUN_OPTIONS)

merge: venv ## Make one report of all those below a folder: REPORTS BASELINE
	@$(BIN)/quadring-dv merge $(call option,benches,BENCHES) $(call option,baseline,BASELINE) $(REPORTS)

rank: venv ## List the fewest runs that give all of a report's coverage: REPORT
	@$(BIN)/quadring-dv rank $(if $(REPORT),$(call quoted,REPORT))

mutation: venv ## Plant faults in the RTL and count those caught: DUT MUTANTS SURVIVORS SEED SIM JOBS
	@$(BIN)/quadring-dv mutation $(MUTATION_OPTIONS)

list: venv ## Print every bench and test
	@$(BIN)/quadring-dv list $(SELECTION) $(call option,sim,SIM)

lint: venv ## Check the Python (ruff, mypy, import order) and the RTL (Verilator -Wall, clock crossings)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy ci
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/python ci/lint_rtl.py
	$(BIN)/python ci/clock_crossings.py

formal: venv ## Prove the properties that docs/proofs.md lists: PROOF JOBS
	$(BIN)/python ci/formal.py $(PROOF) $(call option,jobs,JOBS)

synth-check: venv ## Check with Yosys that the RTL has no latches or loops, and that RAMs are inferred
	$(BIN)/python ci/synthesis_check.py

synth: venv ## Place each block on an ECP5, and synthesise the whole die: BLOCK JOBS
	$(BIN)/python -m ci.synthesis $(call option,block,BLOCK) $(call option,jobs,JOBS)

verilog: venv ## Export the design as Verilog-2005, and run small networks on the export: DIES
	$(BIN)/python -m ci.synthesis.verilog $(call option,dies,DIES)

pytest: venv ## Run the tests of the compiler, the library and the runner
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(or $(JOBS),auto) --dist worksteal

# At once, since each leaves a core idle for most of its time.
static-checks: venv
	printf '%s\n' formal lint synth-check docs | xargs -n 1 -P 3 $(MAKE) --no-print-directory

both-regressions: venv
	$(BIN)/quadring-dv regression --sim verilator --coverage full $(call option,jobs,JOBS)
	$(BIN)/quadring-dv regression --sim icarus $(call option,jobs,JOBS)

test: static-checks both-regressions pytest ## Run everything that CI checks

bench: venv ## Run the benchmarks (not the benches), which take hours and resume: ONLY MODELS AGAIN; needs QUADRING_DATA
	$(BIN)/python ci/bench.py $(call option,only,ONLY) $(call option,models,MODELS) \
	  $(if $(filter-out 0,$(AGAIN)),--again)

figures: venv ## Write docs/figures.md and the README's table from the benchmarks' results
	$(BIN)/python ci/figures.py

# PyTorch is large and nothing else needs it, so it has an environment of its own.
build/zoo-venv/installed: ci/zoo/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	$(@D)/bin/pip install --quiet --no-deps timm==1.0.32
	touch $@

zoo: build/zoo-venv/installed ## Export the public models of the zoo and transformers benchmarks into build/zoo/: MODELS
	build/zoo-venv/bin/python ci/zoo/export.py build/zoo $(call option,models,MODELS)

demo: venv ## Run an image through the camera and the dies: MODEL IMAGE CALIBRATE FLAGS
	@$(BIN)/quadring demo -o build/demo $(call option,model,MODEL) $(call option,image,IMAGE) \
	  $(call option,calibrate,CALIBRATE) $(FLAGS)

docs: venv ## Build the manual into build/site/; a broken link fails
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

wheel: venv ## Build the package into dist/
	$(BIN)/hatchling build --target wheel

check-package: ## Install the last commit afresh, and run the manual's examples with it: PAGES KEEP
	$(PYTHON) ci/check_package.py $(call option,keep,KEEP) $(PAGES)

clean: ## Remove builds, runs and reports; keep .venv and .tools
	rm -rf build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

// cocotb's main program, which can also start Python first and be forked once for each test.
//
// The design is made after the fork, so its random state is that of a simulator started afresh.
#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <vector>

#define main cocotb_main
#define vlog_startup_routines_bootstrap start_python_once
#include "COCOTB_MAIN"
#undef main
#undef vlog_startup_routines_bootstrap

extern "C" void vlog_startup_routines_bootstrap();

extern "C" void start_python_once() {
  static bool started = false;
  if (!started) vlog_startup_routines_bootstrap();
  started = true;
}

// cocotb has loaded libpython, so the simulator is not linked against it.
template <typename Result, typename... Arguments>
static Result call_python(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

int main(int argc, char** argv) {
  const char* serve = std::getenv("QUADRING_SERVE");
  if (!serve) return cocotb_main(argc, argv);

  Verilated::commandArgs(argc, argv);
  start_python_once();
  const int lock = call_python<int>("PyGILState_Ensure");
  if (call_python<int>("PyRun_SimpleString", serve) != 0) return 1;
  call_python<void>("PyGILState_Release", lock);

  // Only a child gets here. The last seed among the arguments counts.
  std::string seed = std::string("+verilator+seed+") + std::getenv("COCOTB_RANDOM_SEED");
  std::vector<char*> arguments(argv, argv + argc);
  arguments.push_back(seed.data());
  return cocotb_main(argc + 1, arguments.data());
}

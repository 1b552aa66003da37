#include <csignal>

#include "control/dispatch.hpp"

int main(int count, char** arguments) {
  // A closed pipe or socket is then an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  return sluice::core::dispatch({arguments + 1, arguments + count});
}

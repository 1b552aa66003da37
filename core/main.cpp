#include <csignal>

#include "control/dispatch.hpp"

int main(int count, char** arguments) {
  // A closed pipe or socket is then an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  // A parent can hand this down as ignored, and no child's status could then be had.
  std::signal(SIGCHLD, SIG_DFL);
  return sluice::core::dispatch({arguments + 1, arguments + count});
}

// What a plugin's process is given when it starts, and the few things that it and the host say outside any line.
#pragma once

#include <optional>
#include <sluice/posix.hpp>
#include <vector>

namespace sluice::wire {

// The descriptors that the process is started with, besides the standard three.
constexpr int control_descriptor = 3;  ///< A socket for Signs.
constexpr int setup_descriptor = 4;    ///< A file with the Setup, as a record.
constexpr int plugin_descriptor = 5;   ///< The plugin's library or archive.
constexpr const char* plugin_path = "/proc/self/fd/5";

struct Grant {
  std::string path;  ///< Without symbolic links.
  bool is_writable = false;
  /// The device and the inode. The kernel's rule is for those, so it is out of date when the path leads elsewhere.
  std::string identity{};

  void fields(auto& each) { each(path, is_writable, identity); }
  friend auto operator<=>(const Grant&, const Grant&) = default;
};

/// All that the kernel is to let the process do.
struct Confinement {
  static constexpr std::uint16_t any_port = 0;

  std::vector<Grant> grants{};
  std::vector<std::string> hidden{};  ///< A grant of a folder that holds one of these leaves it out.
  std::vector<std::uint16_t> connects{};
  std::vector<std::uint16_t> listens{};
  bool starts_programs = false;

  void fields(auto& each) { each(grants, hidden, connects, listens, starts_programs); }
  friend bool operator==(const Confinement&, const Confinement&) = default;
};

struct Setup {
  Confinement confinement{};
  pid_t host = 0;
  /// What runs the plugin once the process is confined. Empty for a library, which the process loads itself.
  std::vector<std::string> interpreter{};

  void fields(auto& each) { each(confinement, host, interpreter); }
};

/// One packet on the control socket.
struct Sign {
  enum class Kind : std::uint8_t {
    line,     ///< Either way: comes with the socket of a new line. `line` is its number if the host has made it.
    show,     ///< To the child: crash on the thread of this line, so that the host learns where that is.
    gap,      ///< To the host: the text says what the kernel cannot enforce.
    refusal,  ///< To the host: the text says why the plugin cannot be run at all.
    crash,    ///< To the host: a thread has got `signal`. `line` is the host's line that it serves, or 0.
    killed,   ///< The same, but another process has sent the signal.
    frame,    ///< To the host: one frame of that thread's stack. The text is the function, a zero, and the place.
  };

  Kind kind = Kind::line;
  std::int32_t signal = 0;
  std::uint64_t line = 0;
  char text[1000]{};

  /// Adds what fits. It is safe in a signal handler, as `send` is.
  Sign& operator<<(std::string_view more);
  std::string_view said() const { return {text, std::min<std::size_t>(length, sizeof text)}; }
  /// False if the other end is gone, or with MSG_DONTWAIT if it reads nothing.
  bool send(int socket, int descriptor = -1, int flags = 0) const;

  std::uint32_t length = 0;
};

/// Tells builds apart that would not understand each other. The host gives it as the process's first argument.
std::string protocol_name();

}  // namespace sluice::wire

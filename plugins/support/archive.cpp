#include "archive.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include <array>
#include <set>
#include <sluice/invocation.hpp>
#include <sluice/time.hpp>
#include <sluice/zip.hpp>

namespace support {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view name_prefix = "support-";
/// What `sluice config mask` takes.
constexpr off_t largest_file = off_t{8} << 20U;

/// One archive is written at a time, under one hidden name.
struct Writing {
  std::mutex mutex;
};

/// Of a larger file, the whole lines of its end.
std::string end_of_file(const fs::path& path, bool& cut) {
  const sluice::Descriptor file = sluice::open_file(path, O_RDONLY | O_NONBLOCK);
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  cut = size > largest_file;
  ::lseek(file.get(), cut ? size - largest_file : 0, SEEK_SET);
  std::string text;
  sluice::read_all(file.get(), path.native(), [&](std::string_view piece) {
    text += piece.substr(0, static_cast<std::size_t>(largest_file) - text.size());
  });
  return cut ? text.substr(text.find('\n') + 1) : text;
}

/// After a power cut, a log may have a run of zero bytes in place of its last lines. No encoding of text has so many.
std::string without_holes(std::string_view text) {
  const std::string hole(8, '\0');
  std::string rest;
  for (auto at = text.find(hole); at != std::string_view::npos; at = text.find(hole)) {
    rest.append(text.substr(0, at)).append("\n[zero bytes left out]\n");
    text.remove_prefix(std::min(text.find_first_not_of('\0', at), text.size()));
  }
  return rest.append(text);
}

/// Those of the site's users, also in Mosquitto's file. Guesses can be tried against them at leisure.
std::string without_hashes(std::string_view text) {
  constexpr std::string_view start = "$7$";
  std::string rest;
  for (auto at = text.find(start); at != std::string_view::npos; at = text.find(start)) {
    rest.append(text.substr(0, at)).append("********");
    text.remove_prefix(std::min(text.find_first_of(" \t\r\n\"'", at), text.size()));
  }
  return rest.append(text);
}

/// The store holds the bodies of messages. And to open and close its files would give up the host's lock on them.
bool is_in_store(const sluice::Host& host, const fs::path& file) {
  const fs::path part =
      *fs::weakly_canonical(file).lexically_relative(fs::weakly_canonical(host.home() / "var")).begin();
  return part != ".." && part != "log";
}

/// An archive that is being written. It appears under its name only when it is finished.
class Draft {
 public:
  Draft(sluice::Host& host, const fs::path& archive, sluice::ZipWriter::Start start)
      : host_(host), archive_(archive), hidden_(archive.parent_path() / ".support.partial") {
    sluice::create_folder(archive.parent_path());
    fs::remove(hidden_);
    if (start == sluice::ZipWriter::Start::with_its_entries) {
      fs::copy_file(archive, hidden_);
    }
    zip_.emplace(hidden_, start);
  }

  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { ::unlink(hidden_.c_str()); }

  /// A part that cannot be had is replaced by the reason: the rest is still wanted.
  void add(const std::string& name, const std::function<std::string()>& make) {
    std::string text;
    try {
      text = masked(make());
    } catch (const std::exception& error) {
      return zip_->add_text(name + ".missing", masked(error.what()) + '\n');
    }
    zip_->add_text(name, text);
  }

  void add_file(const std::string& name, const fs::path& path) {
    add(name, [&] {
      if (is_in_store(host_, path)) {
        throw sluice::invalid("it is part of the store");
      }
      if (fs::exists(path) && !fs::is_regular_file(path)) {
        throw sluice::invalid("it is not a text file");
      }
      bool cut = false;
      std::string text = without_holes(end_of_file(path, cut));
      if (cut) {
        zip_->add_text(name + ".cut", "only the last 8 MiB of this file are here\n");
      }
      // In another encoding, such as UTF-16, a secret would not be recognised.
      if (text.find('\0') != std::string::npos) {
        throw sluice::invalid("it is not text in which secrets could be masked");
      }
      if (text.find(" PRIVATE KEY-----") != std::string::npos ||
          text.find(" PRIVATE KEY BLOCK-----") != std::string::npos) {
        throw sluice::invalid("it holds a private key");
      }
      return text;
    });
  }

  void finish() {
    zip_->finish();
    fs::rename(hidden_, archive_);
    sluice::sync_folder(archive_.parent_path());
  }

 private:
  std::string masked(std::string_view text) const {
    // A secret could be cut in two, and then not be recognised, so only whole lines are kept.
    const bool cut = text.size() > largest_file;
    const std::string_view kept = cut ? text.substr(0, text.rfind('\n', largest_file - 1) + 1) : text;
    return without_hashes(
               sluice::Invocation("config mask").with_body("file", "a part of the archive", kept).text(host_)) +
           (cut ? "[the rest, beyond 8 MiB, is left out]\n" : "");
  }

  sluice::Host& host_;
  const std::scoped_lock<std::mutex> lock_{host_.shared<Writing>().mutex};
  fs::path archive_;
  fs::path hidden_;
  std::optional<sluice::ZipWriter> zip_;
};

/// The files below a path, or the path itself. Links to folders and hidden entries below it are passed over.
void find_files(const fs::path& path, std::set<fs::path>& files) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    files.insert(path.lexically_normal());
    return;
  }
  for (const auto& entry : fs::directory_iterator(path, error)) {
    if (!entry.path().filename().native().starts_with('.') &&
        (entry.is_regular_file(error) || fs::is_directory(entry.symlink_status(error)))) {
      find_files(entry.path(), files);
    }
  }
}

std::string describe_system(const sluice::Host& host) {
  utsname system{};
  ::uname(&system);
  struct statvfs disk {};
  ::statvfs(host.home().c_str(), &disk);
  std::string text =
      fmt::format("time: {}\nlocation: {}\nhome: {}\nkernel: {} {}\nfree bytes: {}\n",
                  sluice::format_time(sluice::wall_time(), sluice::iso_seconds), host.location_id(),
                  host.home().native(), system.release, system.machine, std::uint64_t{disk.f_bavail} * disk.f_frsize);
  for (const std::string file : {"/etc/os-release", "/proc/uptime", "/proc/loadavg", "/proc/meminfo",
                                 "/proc/self/status", "/proc/self/limits"}) {
    if (bool cut = false; fs::exists(file)) {
      text += '\n' + file + ":\n" + end_of_file(file, cut);
    }
  }
  return text;
}

fs::path new_name(const sluice::Host& host, const fs::path& folder) {
  std::string site = host.location_id().substr(0, 100);
  std::ranges::replace_if(
      site, [](unsigned char code) { return std::isalnum(code) == 0 && code != '-'; }, '_');
  const std::string stem =
      std::string(name_prefix) + site + sluice::format_time(sluice::wall_time(), "-%Y%m%dT%H%M%SZ");
  fs::path path = folder / (stem + ".zip");
  for (int count = 2; fs::exists(path); ++count) {
    path = folder / (fmt::format("{}_{}.zip", stem, count));
  }
  return path;
}

/// Archives that are dated after the newest were written while the clock was wrong, then or now. They are counted
/// apart, so that they push out none of the others.
void remove_old_archives(const fs::path& newest, std::size_t kept) {
  std::set<std::pair<fs::file_time_type, fs::path>> earlier;
  decltype(earlier) later;
  const auto now = fs::last_write_time(newest);
  for (const auto& entry : fs::directory_iterator(newest.parent_path())) {
    if (const std::string name = entry.path().filename();
        name.starts_with(name_prefix) && name.ends_with(".zip") && entry.path() != newest) {
      (entry.last_write_time() <= now ? earlier : later).emplace(entry.last_write_time(), entry.path());
    }
  }
  while (earlier.size() >= kept) {
    fs::remove(earlier.extract(earlier.begin()).value().second);
  }
  while (later.size() > kept) {
    fs::remove(later.extract(later.begin()).value().second);
  }
}

}  // namespace

fs::path collect(sluice::Host& host, const fs::path& folder, std::size_t kept) {
  fs::path archive = new_name(host, folder);
  Draft draft(host, archive, sluice::ZipWriter::Start::empty);
  draft.add("system.txt", [&] { return describe_system(host); });
  draft.add("versions.txt",
            [&] { return "Sluice " SLUICE_PLUGIN_VERSION "\n\n" + sluice::Invocation("plugin list").text(host); });
  for (const auto& part : {std::pair("status.txt", "status"),
                           {"etc/sluice.xml", "config show"},
                           {"config-versions.txt", "config versions"},
                           {"flows.txt", "flow list"},
                           {"queues.txt", "queue list"},
                           {"errors.txt", "errors list"},
                           {"doubts.txt", "doubt list"}}) {
    draft.add(part.first, [&] { return sluice::Invocation(part.second).even_if_negative().text(host); });
  }
  draft.add("history.txt", [&] { return sluice::Invocation("history").with("limit", 1000).text(host); });
  const auto setting = [&](const char* name, const char* fallback) {
    const std::string value(sluice::trim(host.setting("host", name)));
    return value.empty() ? fallback : value;
  };
  const auto add_folder = [&](const std::string& name, const fs::path& from, const std::string& ending) {
    std::set<fs::path> files;
    find_files(from, files);
    for (const fs::path& file : files) {
      if (file.native().ends_with(ending) && fs::exists(file)) {
        draft.add_file(name / file.lexically_relative(from.lexically_normal()), file);
      }
    }
  };
  add_folder("flows", host.home() / setting("FlowFolder", "flows"), setting("FlowExtension", ".flow"));
  add_folder("log", host.home() / "var/log", "");
  draft.finish();
  remove_old_archives(archive, kept);
  return archive;
}

void add_files(sluice::Host& host, const fs::path& archive, const std::vector<std::string>& patterns) {
  std::set<fs::path> files;
  for (const std::string& pattern : patterns) {
    // The home's own path is no pattern.
    std::string whole;
    for (const char letter : pattern.starts_with('/') ? "" : host.home().native() + '/') {
      whole += letter == '/' ? std::string{letter} : std::string{'\\', letter};
    }
    glob_t found{};
    if (::glob((whole + pattern).c_str(), 0, nullptr, &found) != 0) {
      files.insert((host.home() / pattern).lexically_normal());
    }
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
    std::for_each(found.gl_pathv, found.gl_pathv + found.gl_pathc, [&](const char* path) { find_files(path, files); });
  }
  Draft draft(host, archive, sluice::ZipWriter::Start::with_its_entries);
  const auto home = host.home();
  for (const fs::path& file : files) {
    const fs::path inside = file.lexically_relative(home);
    draft.add_file("files" / (*inside.begin() == ".." ? file.relative_path() : inside), file);
  }
  draft.finish();
}

}  // namespace support

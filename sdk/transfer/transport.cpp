#include <fmt/format.h>

#include <sluice/deadline.hpp>
#include <sluice/transfer/transport.hpp>
#include <thread>

namespace sluice::transfer {

Content Content::after(std::uint64_t count) const {
  Content rest = *this;
  rest.start_ += std::min(count, size_);
  rest.size_ -= std::min(count, size_);
  return rest;
}

std::string_view Content::read(std::uint64_t offset, std::span<char> buffer) const {
  const auto wanted = std::min<std::uint64_t>(buffer.size(), size_ - std::min(offset, size_));
  std::size_t filled = 0;
  if (body_) {
    body_->read([&](std::string_view piece) { filled += piece.copy(&buffer[filled], piece.size()); }, start_ + offset,
                wanted);
  } else if (!text_.empty()) {
    filled = text_.copy(buffer.data(), wanted, start_ + offset);
  }
  while (filled < wanted) {
    const auto got =
        ::pread(descriptor_, &buffer[filled], wanted - filled, static_cast<off_t>(start_ + offset + filled));
    if (got <= 0) {
      throw got < 0 ? system_error("read", "a file to copy") : failed("a file became shorter while it was copied");
    }
    filled += static_cast<std::size_t>(got);
  }
  return {buffer.data(), filled};
}

void Content::copy_to(int descriptor, std::string_view name, const std::function<void()>& gets_on) const {
  if (body_ && start_ == 0) {
    return body_->copy_to(descriptor);
  }
  std::vector<char> buffer(std::min<std::uint64_t>(size_, 256U << 10U));
  for (std::uint64_t done = 0; done < size_; done += buffer.size()) {
    write_all(descriptor, read(done, buffer), name);
    if (gets_on) {
      gets_on();
    }
  }
}

std::optional<Entry> Connection::examine(const std::string& path) try { return stat(path); } catch (const Untold&) {
  throw;  // The listing has been tried.
} catch (const Error& error) {
  if (error.kind() == ErrorKind::unavailable) {
    throw;
  }
  take_listing_gaps();
  const std::string folder(folder_of(path));
  auto entries = (name_of(path).starts_with('.') ? list_all(folder) : list(folder)).value_or(std::vector<Entry>());
  const bool whole = take_listing_gaps().empty();
  const auto found = std::ranges::find(entries, name_of(path), &Entry::name);
  if (found == entries.end() && whole) {
    return std::nullopt;
  }
  if (found == entries.end() || (found->type == EntryType::file && found->version.empty() && found->grain == 0)) {
    throw;
  }
  if (found->version.empty()) {
    found->version = fmt::format("{} listed {}", found->size, found->modified);
  }
  found->name.clear();
  return std::move(*found);
}

void Connection::remove_version(const std::string& path, const std::string& version) {
  if (const auto found = examine(path); found && found->version == version) {
    remove(path);
  }
}

void Transport::check_name(std::string_view name) const {
  for (std::size_t start = 0; start <= name.size();) {
    const auto part = name.substr(start, name.find('/', start) - start);
    if (part.empty() || part == "." || part == ".." || part.find('\0') != std::string_view::npos) {
      throw invalid(in_quotes(name) + " is not the name of a file inside the folder");
    }
    start += part.size() + 1;
  }
}

void Transport::mark_untouched(std::string_view endpoint, std::string_view path) {
  const std::scoped_lock lock(untouched_mutex_);
  untouched_.insert(address(endpoint, path));
}

bool Transport::take_untouched(std::string_view endpoint, std::string_view path) {
  const std::scoped_lock lock(untouched_mutex_);
  return untouched_.erase(address(endpoint, path)) > 0;
}

void with_retries(Run& run, const Retries& retries, const std::function<void()>& attempt) {
  using namespace std::chrono_literals;
  for (auto left = retries.attempts;; --left) {
    try {
      return attempt();
    } catch (const Error& error) {
      if (left == 0 || error.kind() != ErrorKind::unavailable) {
        throw;
      }
    }
    expect_silence(run, retries.interval + 1s);
    for (auto pause = retries.interval; pause > 0ms; pause -= 100ms) {
      run.progress(0, 0);
      std::this_thread::sleep_for(std::min(pause, 100ms));
    }
  }
}

Descriptor open_spool(const Host& host) {
  const auto folder = host.home() / "var/transfers";
  create_folder(folder, 0700);
  return open_file(folder, O_TMPFILE | O_RDWR, 0600);
}

Error changed_while_read(const std::string& address) { return failed(address + " changed while it was read"); }

}  // namespace sluice::transfer

#include "work/spilled_puts.hpp"

#include <algorithm>
#include <set>

namespace sluice::core {

SpilledPuts SpilledPuts::write(const std::vector<Put>& puts, const std::shared_ptr<BodyFile>& to) {
  std::set<std::string_view> names;
  for (const Put& put : puts) {
    names.insert(put.message.queue);
  }
  const std::string record = encode_puts(puts);
  SpilledPuts lot{.file = to,
                  .file_name = to->name(),
                  .start = to->size(),
                  .size = record.size(),
                  .format = Store::format,
                  .last_arrival = puts.back().message.arrival(),
                  .queues = {names.begin(), names.end()}};
  to->append(record);
  return lot;
}

std::vector<Put> SpilledPuts::read() const {
  std::string record;
  record.reserve(size);
  file->read(start, size, [&](std::string_view piece) { record += piece; });
  return decode_puts(record, format);
}

bool SpilledPuts::has_any_for(std::string_view queue) const { return std::ranges::binary_search(queues, queue); }

}  // namespace sluice::core

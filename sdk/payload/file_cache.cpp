#include <libxml/parser.h>
#include <libxml/uri.h>
#include <sys/stat.h>

#include <sluice/payload/file_cache.hpp>
#include <sluice/payload/xml.hpp>
#include <sluice/record.hpp>

namespace sluice::payload {
namespace {

std::string version_of(const std::filesystem::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) {
    return {};
  }
  return make_record(status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/// The file that an element includes, or nothing.
std::string included_by(const xmlNode* element) {
  const auto name = as_text(element->name);
  if (name != "include" && name != "import" && name != "redefine") {
    return {};
  }
  const auto reference = attribute_of(element, "href").value_or(attribute_of(element, "schemaLocation").value_or(""));
  const std::unique_ptr<xmlURI, void (*)(xmlURI*)> uri(xmlParseURI(reference.c_str()), xmlFreeURI);
  return uri && uri->path != nullptr ? uri->path : reference;
}

}  // namespace

bool FileVersions::current() const {
  return std::ranges::all_of(versions_, [](const auto& one) { return version_of(one.first) == one.second; });
}

bool FileVersions::note(const std::filesystem::path& path) { return versions_.emplace(path, version_of(path)).second; }

void FileVersions::add(const std::filesystem::path& path) {
  if (!note(path) || !std::filesystem::is_regular_file(path)) {
    return;
  }
  // Its faults are for whoever loads it to report.
  const XmlComplaints unheard;
  const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(xmlReadFile(path.c_str(), nullptr, XML_PARSE_NONET),
                                                            xmlFreeDoc);
  for (const xmlNode* element : children_of(xmlDocGetRootElement(document.get()))) {
    if (const std::string included = included_by(element); !included.empty()) {
      add((path.parent_path() / included).lexically_normal());
    }
  }
}

}  // namespace sluice::payload

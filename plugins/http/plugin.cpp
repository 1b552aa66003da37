#include "request_activity.hpp"
#include "url_adapter.hpp"

SLUICE_PLUGIN(plugin) {
  using namespace sluice::http;
  sluice::transfer::add_transport<sluice::transfer::Remote<HttpAccount>>(plugin);
  plugin.add<UrlAdapter>();
  plugin.add<RequestActivity>();
}

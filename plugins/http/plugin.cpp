#include <sluice/rights.hpp>
#include <sluice/settings.hpp>

#include "http_step.hpp"
#include "request_activity.hpp"
#include "request_service.hpp"
#include "spare_replies.hpp"
#include "url_adapter.hpp"

SLUICE_PLUGIN(plugin) {
  sluice::need_to_connect(plugin);
  sluice::need_to_write(plugin, "var/http");
  sluice::declare_no_settings(plugin);
  using namespace sluice::http;
  sluice::transfer::add_transport<sluice::transfer::Remote<HttpAccount>>(plugin);
  plugin.add<UrlAdapter>();
  plugin.add<RequestActivity>();
  plugin.add<HttpStep>();
  plugin.add<SpareReplies>();
  plugin.provide(SLUICE_HTTP, request_service(plugin.host()));
}

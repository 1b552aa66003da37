// The fields of each struct of the ABI that crosses a line. A field that is added to one of them must be added here.
#pragma once

#include <sluice/extensions/history.h>
#include <sluice/extensions/later.h>
#include <sluice/extensions/metrics.h>
#include <sluice/extensions/storage.h>
#include <sluice/services/format.h>
#include <sluice/services/http.h>

#include "wire/invocation.hpp"

namespace sluice::wire {

void fields(auto& each, sluice_header& it) { each(it.name, it.value, it.type); }

void fields(auto& each, sluice_headers& it) { each.list(it.items, it.count); }

void fields(auto& each, sluice_queue_info& it) { each(it.mode, it.consumers, it.depth); }

void fields(auto& each, sluice_param& it) {
  each(it.type, it.flags, it.name, it.aliases, it.help, it.fallback, it.choices, it.minimum, it.maximum, it.meanings);
}

/// Without its functions, for which the host has its own.
void fields(auto& each, sluice_declaration& it) {
  each(it.name, it.aliases, it.summary, it.details, it.takes, it.gives, it.guarantee);
  each(it.headers, it.short_name, it.holds, it.item_kinds);
  each.list(it.params, it.param_count);
}

void fields(auto& each, sluice_value& it) {
  each(it.param, it.suffix, it.text, it.number, it.from_header, it.line, it.is_computed);
}

void fields(auto& each, sluice_values& it) { each.list(it.items, it.count); }

void fields(auto& each, sluice_message& it) {
  each(it.priority, it.id, it.headers, it.expires, it.created);
  each.nullable(it.body);
}

void fields(auto& each, sluice_intent& it) { each(it.format, it.endpoint, it.target, it.staged, it.summary, it.data); }

void fields(auto& each, sluice_intents& it) {
  each.list(it.items, it.count);
  callbacks(each, it.self, it.fail, it.postpone);
}

void fields(auto& each, sluice_sweep& it) {
  each(it.endpoint, it.place, it.prefix);
  each.list(it.spared, it.spared_count);
}

void fields(auto& each, sluice_item& it) {
  each(it.kind, it.headers, it.body, it.label, it.fault);
  callbacks(each, it.self, it.ended);
  each.optional(it.ended);
}

void fields(auto& each, sluice_history_entry& it) { each(it.name, it.transaction, it.outcome, it.detail); }

void fields(auto& each, sluice_metric& it) { each(it.type, it.name, it.help, it.labels, it.value); }

void fields(auto& each, sluice_format_record& it) {
  each(it.json, it.headers, it.label, it.fault);
  each.nullable(it.body);
}

void fields(auto& each, sluice_http_request& it) {
  each(it.method, it.url, it.account, it.login_path, it.headers, it.body, it.most_bytes);
  callbacks(each, it.reply_type.self, it.reply_type.write);
  each.optional(it.reply_type.write);
}

void fields(auto& each, sluice_record_visitor& it) { callbacks(each, it.self, it.columns, it.record); }
void fields(auto& each, sluice_message_visitor& it) { callbacks(each, it.self, it.visit); }
void fields(auto& each, sluice_input_visitor& it) { callbacks(each, it.self, it.visit); }
void fields(auto& each, sluice_state_visitor& it) { callbacks(each, it.self, it.visit); }
void fields(auto& each, sluice_queue_visitor& it) { callbacks(each, it.self, it.visit); }
void fields(auto& each, sluice_event_handler& it) { callbacks(each, it.self, it.handle); }
void fields(auto& each, sluice_metric_sink& it) { callbacks(each, it.self, it.add); }
void fields(auto& each, sluice_work& it) { callbacks(each, it.self, it.run); }

}  // namespace sluice::wire

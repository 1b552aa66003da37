// The publishing engine's polled API "QUERY@sql://DATA_SOURCE_KEY".
#include <sluice/services/polled_call.hpp>

#include "components.hpp"
#include "rows_xml.hpp"
#include "transaction.hpp"

namespace database {
namespace {

/// Its values are views of the request.
struct BoundQuery {
  BoundQuery(const sluice::Host& host, const sluice::PolledRequest& request)
      : source(named_source(host, request.address.substr(request.address.find("://") + 3))),
        statement(
            one_statement(replace_named_placeholders(request.method, source.dialect(), names), source.dialect())) {
    const sluice::Headers& arguments = request.arguments;
    // A part of a compound key can be an empty text.
    const bool has_key = std::ranges::any_of(arguments, [](const sluice::Header& one) { return !one.value.empty(); });
    std::size_t unnamed = 0;
    for (std::string& name : names) {
      name = name.empty() && unnamed < arguments.size() ? arguments[unnamed++].name : name;
      if (!has_key || arguments.find(name) == nullptr) {
        throw sluice::invalid(
            "the query's " + (name.empty() ? "?" : ':' + name) +
            " has no value; it needs an input key argument, and a key value to begin after, such as 0");
      }
      values.push_back(Column::text(arguments.get(name)));
    }
    for (const sluice::Header& argument : arguments) {
      if (std::ranges::none_of(names,
                               [&](const std::string& name) { return sluice::same_name(name, argument.name); })) {
        throw sluice::invalid("the query does not use the input key argument; write :" + argument.name +
                              " where its value belongs");
      }
    }
  }

  DataSource source;
  std::vector<std::string> names;
  Statement statement;
  std::vector<Column> values;
};

struct PolledQuery {
  static void check(sluice::Host& host, const sluice::PolledRequest& request) {
    if (!BoundQuery(host, request).source.keeps_markers() && request.outbox) {
      throw sluice::invalid("an outbox needs a data source with a marker table, or a crash could lose its rows");
    }
  }

  static void call(sluice::Run& run, const sluice::PolledRequest& request, sluice::PolledResults& results) {
    check(run.host(), request);
    const BoundQuery query(run.host(), request);
    RowsWriter writer(run.body(), Document::resultset);
    std::uint64_t count = 0;
    const auto take = [&](Row row) {
      sluice::Headers fields;
      for (const Column& column : row) {
        if (column.type == Column::Type::text) {
          fields.add({std::string(column.name), std::string(column.value)});
        }
      }
      for (std::size_t place = 0; count == 0 && place < fields.size(); ++place) {
        results.output(fields[place].name, fields[place].value);
      }
      if (results.row(fields)) {
        writer.row(row);
      }
      if (++count % 4096 == 0) {
        run.progress(count, 0);
      }
    };
    if (request.outbox) {
      Transaction& transaction = Transaction::enlist(run, query.source);
      transaction.query(query.statement, query.values, take);
      transaction.check();
    } else {
      Transaction::read(run, query.source, query.statement, query.values, take);
    }
    writer.finish();
    run.set_header("ContentType", "application/xml");
  }
};

}  // namespace

void add_polled_query(sluice::Plugin& plugin) { sluice::provide_polled_call<PolledQuery>(plugin, "sql"); }

}  // namespace database

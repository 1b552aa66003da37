// Three activities turn their input into <dbxml> and choose a database, and a fourth runs the statements there.
#include <sluice/payload/whole_input.hpp>
#include <sluice/record_codec.hpp>

#include "components.hpp"
#include "execution.hpp"
#include "lasting_work.hpp"
#include "prepared_sql.hpp"
#include "rows_xml.hpp"
#include "script.hpp"
#include "transaction.hpp"

namespace database {
namespace {

using sluice::Kind;

/// A note, and not a header, because it holds the password.
constexpr std::string_view destination_note = "database/destination";

class ToStatements : public SourceParams {
 public:
  template <class T>
  static void describe(sluice::Spec<T>& spec) {
    spec.takes(Kind::event | Kind::message | Kind::file | Kind::text).gives(Kind::rows);
    SourceParams::describe(spec);
  }

  /// `plain` says that the step's statements are known, and only change rows. Any others may be of the kind that MySQL
  /// commits by itself, and without connecting nobody can tell which database is behind ODBC.
  void configure(sluice::Host& host, bool plain) {
    SourceParams::configure(host);
    const std::vector<DataSource> sources = gives_none() ? all_sources(host) : std::vector{own(host)};
    promises_once_ = std::ranges::all_of(sources, [&](const DataSource& source) {
      return source.keeps_markers() && (plain || source.driver() != Driver::odbc);
    });
    endpoint_ = gives_none() ? "" : sources.front().endpoint();
    lasting_work_ = &host.shared<LastingWork>();
  }

  sluice::Guarantee guarantee() const {
    const bool once = promises_once_ && !lasting_work_->was_found(endpoint_);
    return once ? sluice::Guarantee::exactly_once : sluice::Guarantee::at_least_once;
  }

 protected:
  /// Loads the input, and leaves the chosen database for XPDINTEG_DB_WRITE.
  DataSource open(sluice::Run& run) const {
    sluice::payload::load_whole_input(run);
    DataSource source = choose(run);
    if (promises_once_ && !source.keeps_markers()) {
      throw sluice::invalid("this step writes exactly once, so its input cannot send it to " + source.uri +
                            ", whose MarkerTable is NONE");
    }
    run.set_note(destination_note, sluice::encode_record(Destination{source, promises_once_}));
    return source;
  }

 private:
  bool promises_once_ = true;
  std::string endpoint_;  // Empty if the input chooses.
  const LastingWork* lasting_work_ = nullptr;
};

struct FromScript : ToStatements {
  static void describe(sluice::Spec<FromScript>& spec) {
    spec.name("XPDINTEG_MESSAGE_TO_DB_SQL").short_name("StatementsFromSql");
    spec.summary("Takes the body as a script of SQL statements, for XPDINTEG_DB_WRITE.");
    ToStatements::describe(spec);
  }

  void configure(sluice::Host& host) { ToStatements::configure(host, false); }

  void run(sluice::Run& run) const { script_to_dbxml(run, open(run)); }
};

struct FromDbXml : ToStatements {
  static void describe(sluice::Spec<FromDbXml>& spec) {
    spec.name("XPDINTEG_MESSAGE_TO_DB_XPDINTEG_XML").short_name("StatementsFromDbXml");
    spec.summary("Takes the body as XPDINTEG_DBXML, statements with their rows, for XPDINTEG_DB_WRITE.");
    ToStatements::describe(spec);
  }

  void configure(sluice::Host& host) { ToStatements::configure(host, false); }

  void run(sluice::Run& run) const { open(run); }
};

struct FromXml : ToStatements, PreparedSql {
  std::string for_each;

  static void describe(sluice::Spec<FromXml>& spec) {
    spec.name("XPDINTEG_MESSAGE_TO_DB_XML").short_name("StatementsFromXml");
    spec.summary("Binds values from any XML to statements, for XPDINTEG_DB_WRITE.");
    PreparedSql::describe(spec, "One or more statements, with `?` for each value.");
    spec.param("ForEach", &FromXml::for_each)
        .guarded()
        .help("An XPath. The statements run once for each node that it finds, where relative paths then begin.");
    ToStatements::describe(spec);
  }

  void configure(sluice::Host& host) {
    ToStatements::configure(host, is_plain());
    PreparedSql::configure(own_driver(host));
    if (!for_each.empty()) {
      check_xpath(for_each);
    }
  }

  void run(sluice::Run& run) const {
    const Dialect dialect = Transaction::traits(run, open(run)).dialect;
    const auto statements = split_script(sql(run), dialect);
    if (statements.empty()) {
      throw sluice::invalid("there is no SQL; give it on the step, in a resource mapping or as a header");
    }
    const sluice::Body dbxml = run.new_body();
    RowsWriter writer(dbxml, Document::dbxml);
    bind(run, count_placeholders(statements), for_each, [&](Row values) {
      for (const Statement& statement : statements) {
        if (statements.size() > 1 || writer.rows() == 0) {
          writer.statement(statement.text());
        }
        writer.row(values.first(statement.placeholders()));
        values = values.subspan(statement.placeholders());
      }
    });
    writer.finish();
    run.body().assign(dbxml);
  }
};

struct Write {
  static void describe(sluice::Spec<Write>& spec) {
    spec.name("XPDINTEG_DB_WRITE").short_name("RunStatements");
    spec.summary("Runs the statements that an earlier step made, as part of the run.");
    spec.details("They commit with the run's messages and files, or not at all. A run can write to one database.");
    spec.takes(Kind::rows).gives(Kind::none);
  }

  void run(sluice::Run& run) const {
    if (run.note(destination_note).empty()) {
      throw sluice::invalid(
          "these rows are no statements; one of the XPDINTEG_MESSAGE_TO_DB activities must come first");
    }
    execute_dbxml(run, sluice::decode_record<Destination>(run.note(destination_note)));
    run.body().clear();
  }
};

}  // namespace

void add_writing(sluice::Plugin& plugin) {
  plugin.add<FromScript>();
  plugin.add<FromDbXml>();
  plugin.add<FromXml>();
  plugin.add<Write>();
}

}  // namespace database

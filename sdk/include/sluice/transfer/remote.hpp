// The header that a plugin for a kind of server includes. It supplies an Account and a RemoteConnection.
#pragma once

#include <sluice/transfer/activities.hpp>
#include <sluice/transfer/pickup.hpp>
#include <sluice/transfer/remote_transport.hpp>
#include <sluice/transfer/ways.hpp>

namespace sluice::transfer {

/// The Place of activities that reach a server through the account A.
template <class A>
class Server : public A {
 public:
  using Via = Remote<A>;
  static constexpr bool on_a_server = true;

  template <class T>
  static void describe_place(Spec<T>& spec) {
    describe_account<A>(spec, false);
  }

  void configure(Host& host) {
    if (!A::server.empty()) {
      own_ = finish_account<A>(*this);
      host.shared<Via>().enlist(own_);
    } else if (!A::password.empty()) {
      throw invalid("a password goes only to the server that it was given for: put " + std::string(A::names.server) +
                    " beside it");
    }
  }

  Access access(Run& run) const {
    const auto account = run.host().shared<Via>().choose(run, own_);
    return {account->endpoint, account};
  }

 protected:
  const std::shared_ptr<const Account>& own() const { return own_; }
  Access own_access() const { return {own_->endpoint, own_}; }

 private:
  std::shared_ptr<const Account> own_;
};

/// The text with the transport's type, such as FTP, in place of its '*'.
template <class A>
std::string spelled(std::string text) {
  return text.replace(text.find('*'), 1, A::type);
}

/// Gives an activity a short name such as WriteFtp, if the account has a `short_type` such as "Ftp".
template <class A, class T>
void name_shortly(Spec<T>& spec, std::string verb) {
  if constexpr (requires { A::short_type; }) {
    spec.short_name(verb.append(A::short_type));
  }
}

template <class A>
class RemoteAdapter : public Pickup, public Server<A> {
 public:
  static void describe(Spec<RemoteAdapter>& spec) {
    spec.name(spelled<A>("XPDINTEG_*_ADAPTER")).gives(Kind::file);
    spec.summary(spelled<A>("Raises a trigger for each file in a folder on the * server."));
    describe_account<A>(spec, true);
    describe_folder(spec);
  }

  void configure(Host& host) {
    Server<A>::configure(host);
    Pickup::digest();
  }

  void start(Source started) { begin(started, started.host().shared<Remote<A>>(), this->own_access()); }
};

template <class A>
struct RemoteRead : ReadActivity<Server<A>> {
  static void describe(Spec<RemoteRead>& spec) {
    spec.name(spelled<A>("XPDINTEG_FILE_READ_*")).summary(spelled<A>("Reads a file from the * server."));
    name_shortly<A>(spec, "Read");
    RemoteRead::describe_read(spec);
  }
};

template <class A>
struct RemoteWrite : WriteActivity<Server<A>> {
  static void describe(Spec<RemoteWrite>& spec) {
    spec.name(spelled<A>("XPDINTEG_FILE_WRITE_TO_*"));
    spec.summary(spelled<A>("Uploads a file to the * server, where it appears whole if the account may rename."));
    name_shortly<A>(spec, "Write");
    RemoteWrite::describe_write(spec);
  }

  void configure(Host& host) {
    WriteActivity<Server<A>>::configure(host);
    ways_ = &host.shared<Ways>();
    direct_ = this->staging == "NONE";
    if (!this->own()) {
      // The input chooses among the servers that the site lists.
      direct_ = direct_ || std::ranges::any_of(host.sections(), [](const Event& section) {
                  return !section.properties.get(A::names.server).empty() &&
                         same_name(trim(section.properties.get("Staging")), "NONE");
                });
    }
  }

  /// Not every server makes an append durable before it answers, and a file that is not renamed can be sent twice.
  Guarantee guarantee() const {
    const bool found_direct =
        this->staging == "AUTO" && ways_->found_direct(A::resource, this->own() ? this->own()->endpoint : "");
    return this->mode == CreationMode::append || direct_ || found_direct ? Guarantee::at_least_once
                                                                         : Guarantee::exactly_once;
  }

 private:
  const Ways* ways_ = nullptr;
  bool direct_ = false;
};

template <class A>
struct RemoteBrowse : BrowseActivity<Server<A>> {
  static void describe(Spec<RemoteBrowse>& spec) {
    spec.name(spelled<A>("XPDINTEG_BROWSE_*_DIRECTORY")).summary(spelled<A>("Lists a folder on the * server as XML."));
    name_shortly<A>(spec, "List");
    RemoteBrowse::describe_browse(spec);
  }
};

/// Registers all of the above for the account A, under names with its type in them, as in XPDINTEG_FTP_ADAPTER.
template <class A>
void add_file_server(Plugin& plugin) {
  add_transport<Remote<A>>(plugin);
  plugin.add<RemoteAdapter<A>>();
  plugin.add<RemoteRead<A>>();
  plugin.add<RemoteWrite<A>>();
  plugin.add<RemoteBrowse<A>>();
}

}  // namespace sluice::transfer

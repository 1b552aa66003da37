#pragma once

#include "store/body.hpp"
#include "store/queue_cursor.hpp"
#include "work/effects.hpp"
#include "work/engine.hpp"

namespace sluice::core {

/// A unit of work: runs that are prepared and decided together. It rolls back unless it is committed.
/// For one thread.
class Batch {
 public:
  /// `alarm` rings when something that one of its runs was refused is free.
  Batch(Engine& engine, std::shared_ptr<Alarm> alarm);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  /// It has as many runs, bytes or milliseconds as it should.
  bool full() const;
  /// Takes no more runs.
  void close() { closed_ = true; }

  /// Prepares, decides, and hands the intents to the completer.
  void commit();

 private:
  friend class Run;

  /// A resource's transaction.
  struct Participant {
    Pinned<Resource> resource;
    void* transaction = nullptr;
    bool in_run = false;
  };

  void* join(const Pinned<Resource>& resource);
  /// Tells the resources that joined the current run whether it is kept.
  void end_run(bool keep) noexcept;
  /// Appends a body to the one file that holds the batch's large bodies, so that they cost one sync.
  StoredBody pack(const Body& body);
  void give_back_room(const Effects& effects);

  void prepare();
  void decide();
  void publish();
  void end(sluice_decision decision) noexcept;

  Engine& engine_;
  const std::shared_ptr<Alarm> alarm_;
  const Clock::time_point began_ = Clock::now();
  Effects effects_;
  std::vector<std::string> reserved_;
  std::vector<Participant> participants_;
  std::shared_ptr<BodyFile> pack_;
  std::map<std::string, QueueCursor> input_cursors_;  // How far adapters have got in each queue.
  std::optional<Error> broken_;                       // A resource could not end a run.
  std::size_t runs_ = 0;
  bool closed_ = false;
};

}  // namespace sluice::core

#pragma once

#include <sluice/spec.hpp>
#include <sluice/steps.hpp>

namespace web {

struct ReplyStep {
  std::uint16_t status = 200;
  sluice::Prefixed<sluice::LateText> headers;
  sluice::LateText content_type;
  bool send_body = true;

  static void describe(sluice::Spec<ReplyStep>& spec);
  void configure() const;
  void run(sluice::Run& run) const;
};

}  // namespace web

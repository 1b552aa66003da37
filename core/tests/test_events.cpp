#include <catch2/catch.hpp>
#include <future>

#include "events/event_admin.hpp"
#include "events/topic.hpp"

using namespace sluice;
using namespace sluice::core;

TEST_CASE("a subscription covers its own topic, or all below a wildcard") {
  CHECK(subscribes("shop/open", "shop/open"));
  CHECK(subscribes("shop/*", "shop/till/open"));
  CHECK(subscribes("*", "shop"));
  CHECK_FALSE(subscribes("shop/*", "shop"));
  CHECK_FALSE(subscribes("shop/*", "shops/open"));
  CHECK_FALSE(subscribes("shop/open", "Shop/open"));
}

TEST_CASE("malformed topics and subscriptions are refused") {
  CHECK_THROWS_AS(check_topic(GENERATE("", "/a", "a/", "a//b", "a b", "a.b", "a/*")), Error);
  CHECK_THROWS_AS(check_subscription(GENERATE("a*", "*/a", "a/*/b")), Error);
}

TEST_CASE("a filter compares by the type of the header, and names in any case") {
  const Headers headers{{"Type", "Price (net)*"}, {"Size", "900", HeaderType::int32}, {"Code", "900"}};
  const auto holds = [&](const char* text) { return Filter(text).matches(headers, "shop/open"); };
  CHECK(holds("(type=Price*)"));
  CHECK(holds(R"((Type=Price \(net\)\*))"));
  CHECK(holds("(&(Size<=1000)(Code<=1000)(Size=0900)(!(Code=0900)))"));
  CHECK(holds("(|(Absent=*)(event.topics=shop/*))"));
  CHECK_FALSE(holds("(Type=price*)"));
  CHECK_FALSE(holds("(!(Size=900))"));
  CHECK_FALSE(holds("(Absent<=1)"));
}

TEST_CASE("a malformed or bottomless filter is refused") {
  CHECK_THROWS_AS(Filter(GENERATE("a=b", "(a=b", "(a=b)(c=d)", "(&)", "(=b)", "(a>b)")), Error);
  std::string deep;
  for (int level = 0; level < 100'000; ++level) {
    deep += "(!";
  }
  CHECK_THROWS_AS(Filter(deep), Error);
}

TEST_CASE("posted events arrive in order, and a failing handler keeps none from the others") {
  const Log log;
  EventAdmin events(log);
  std::string seen;
  events.subscribe("a/first", {}, [](const Event&) { throw failed("on purpose"); });
  events.subscribe("a/*", Filter("(!(Skip=*))"), [&](const Event& event) { seen += event.topic + ' '; });
  events.post({"a/first"});
  events.post({"a/skipped", {{"Skip", "yes"}}});
  events.post({"b/other"});
  events.post({"a/last"});
  events.stop();
  CHECK(seen == "a/first a/last ");
}

TEST_CASE("a full buffer refuses a post, and drops none that it took") {
  const Log log;
  EventAdmin events(log);
  std::promise<void> release;
  std::size_t count = 0;
  events.subscribe("*", {}, [&, released = release.get_future().share()](const Event&) {
    released.wait();
    ++count;
  });
  for (std::size_t posted = 0; posted < EventAdmin::buffer_limit; ++posted) {
    events.post({"a"});
  }
  CHECK_THROWS_AS(events.post({"a"}), Error);
  release.set_value();
  events.stop();
  CHECK(count == EventAdmin::buffer_limit);
}

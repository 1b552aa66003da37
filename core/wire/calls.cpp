#include "wire/calls.hpp"

namespace sluice::wire {
namespace {

template <auto member>
const TableOf<member>& table_for(Reader& in) {
  using Table = TableOf<member>;
  const auto* table = static_cast<const Table*>(in.line.find_table(in, table_sort<Table>, in.take<std::uint32_t>()));
  if (table == nullptr || table->*member == nullptr) {
    throw nonsense("a call that it may not make now");
  }
  return *table;
}

template <class Result, class... Parameters>
void answer_plainly(Reader& in, Writer& out, bool is_posted, Result (*function)(Parameters...)) {
  answer_with<Result, Parameters...>(in, out, is_posted, function);
}

template <class Result, class... Parameters>
void answer_for(void* self, Reader& in, Writer& out, Result (*function)(void*, Parameters...)) {
  answer_with<Result, Parameters...>(in, out, false,
                                     [&](Parameters... arguments) { return function(self, arguments...); });
}

template <auto member>
void answer_one(Reader& in, Writer& out, bool is_posted) {
  const auto& table = table_for<member>(in);
  if constexpr (takes_self<member>) {
    answer_for(table.self, in, out, table.*member);
  } else {
    answer_plainly(in, out, is_posted, table.*member);
  }
}

template <auto... plain, auto... with_self>
constexpr auto list_answers(Members<plain...> /*one*/, Members<with_self...> /*other*/) {
  return std::array{&answer_one<plain>..., &answer_one<with_self>...};
}

}  // namespace

void answer_call(Reader& in, Writer& out, bool is_posted) {
  static constexpr auto answers = list_answers(PlainCalls(), SelfCalls());
  const auto number = in.take<std::uint16_t>();
  if (number == lent_function) {
    const Loan loan = in.line.loan(in.take<std::uint32_t>(), Loan::Sort::function);
    loan.answer(loan, in, out);
  } else if (number < answers.size()) {
    answers[number](in, out, is_posted);
  } else {
    throw nonsense("a call of no known function");
  }
}

}  // namespace sluice::wire

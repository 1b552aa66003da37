// RNP, which implements OpenPGP, and what makes its C interface easier to use.
#pragma once

#include <rnp/rnp.h>
#include <rnp/rnp_err.h>

#include <memory>
#include <sluice/late_library.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace openpgp {

/// Its functions, without "rnp_" before their names.
struct Library {
  sluice::LateLibrary file{"librnp.so.0"};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name of a member.
#define SLUICE_RNP(name) decltype(&::rnp_##name) name = file.function<decltype(::rnp_##name)>("rnp_" #name)
  SLUICE_RNP(buffer_destroy);
  SLUICE_RNP(dearmor);
  SLUICE_RNP(ffi_create);
  SLUICE_RNP(ffi_destroy);
  SLUICE_RNP(ffi_set_pass_provider);
  SLUICE_RNP(identifier_iterator_create);
  SLUICE_RNP(identifier_iterator_destroy);
  SLUICE_RNP(identifier_iterator_next);
  SLUICE_RNP(import_keys);
  SLUICE_RNP(input_destroy);
  SLUICE_RNP(input_from_callback);
  SLUICE_RNP(input_from_memory);
  SLUICE_RNP(key_allows_usage);
  SLUICE_RNP(key_get_creation);
  SLUICE_RNP(key_get_expiration);
  SLUICE_RNP(key_get_fprint);
  SLUICE_RNP(key_get_primary_fprint);
  SLUICE_RNP(key_get_primary_uid);
  SLUICE_RNP(key_get_protection_type);
  SLUICE_RNP(key_get_subkey_at);
  SLUICE_RNP(key_get_subkey_count);
  SLUICE_RNP(key_handle_destroy);
  SLUICE_RNP(key_have_secret);
  SLUICE_RNP(key_is_locked);
  SLUICE_RNP(key_is_primary);
  SLUICE_RNP(key_is_revoked);
  SLUICE_RNP(key_is_valid);
  SLUICE_RNP(key_unlock);
  SLUICE_RNP(locate_key);
  SLUICE_RNP(op_encrypt_add_password);
  SLUICE_RNP(op_encrypt_add_recipient);
  SLUICE_RNP(op_encrypt_add_signature);
  SLUICE_RNP(op_encrypt_create);
  SLUICE_RNP(op_encrypt_destroy);
  SLUICE_RNP(op_encrypt_execute);
  SLUICE_RNP(op_encrypt_set_aead);
  SLUICE_RNP(op_encrypt_set_armor);
  SLUICE_RNP(op_encrypt_set_cipher);
  SLUICE_RNP(op_encrypt_set_file_name);
  SLUICE_RNP(op_encrypt_set_hash);
  SLUICE_RNP(op_sign_add_signature);
  SLUICE_RNP(op_sign_cleartext_create);
  SLUICE_RNP(op_sign_create);
  SLUICE_RNP(op_sign_destroy);
  SLUICE_RNP(op_sign_detached_create);
  SLUICE_RNP(op_sign_execute);
  SLUICE_RNP(op_sign_set_armor);
  SLUICE_RNP(op_sign_set_file_name);
  SLUICE_RNP(op_sign_set_hash);
  SLUICE_RNP(op_verify_create);
  SLUICE_RNP(op_verify_destroy);
  SLUICE_RNP(op_verify_detached_create);
  SLUICE_RNP(op_verify_execute);
  SLUICE_RNP(op_verify_get_protection_info);
  SLUICE_RNP(op_verify_get_recipient_at);
  SLUICE_RNP(op_verify_get_recipient_count);
  SLUICE_RNP(op_verify_get_signature_at);
  SLUICE_RNP(op_verify_get_signature_count);
  SLUICE_RNP(op_verify_get_used_recipient);
  SLUICE_RNP(op_verify_get_used_symenc);
  SLUICE_RNP(op_verify_signature_get_handle);
  SLUICE_RNP(op_verify_signature_get_key);
  SLUICE_RNP(op_verify_signature_get_status);
  SLUICE_RNP(output_destroy);
  SLUICE_RNP(output_finish);
  SLUICE_RNP(output_to_callback);
  SLUICE_RNP(recipient_get_keyid);
  SLUICE_RNP(result_to_string);
  SLUICE_RNP(signature_get_hash_alg);
  SLUICE_RNP(signature_get_keyid);
  SLUICE_RNP(signature_get_type);
  SLUICE_RNP(signature_handle_destroy);
#undef SLUICE_RNP
};

/// Loads it at the first call.
const Library& rnp();

/// For a call that no input can make fail. Says "RNP cannot <what>".
void check(rnp_result_t result, std::string_view what);

/// One of RNP's handles, with the function that destroys it.
template <class Handle>
class Owned {
 public:
  using Destroy = rnp_result_t (*)(Handle);

  Owned() = default;
  Owned(Handle handle, Destroy destroy) : handle_(handle, destroy) {}

  Handle get() const { return handle_.get(); }

 private:
  std::unique_ptr<std::remove_pointer_t<Handle>, Destroy> handle_{nullptr, nullptr};
};

/// The text that a function of RNP gives in its last parameter, or empty if it has none.
template <class Function, class Handle>
std::string text_from(Function function, Handle handle) {
  char* given = nullptr;
  const rnp_result_t result = function(handle, &given);
  const std::unique_ptr<char, decltype(Library::buffer_destroy)> owner(given, rnp().buffer_destroy);
  return result == RNP_SUCCESS && given != nullptr ? given : "";
}

/// The answer that a function of RNP gives in its last parameter.
template <class Function, class... Arguments>
bool is_so(Function function, Arguments... arguments) {
  bool answer = false;
  check(function(arguments..., &answer), "read a key");
  return answer;
}

}  // namespace openpgp

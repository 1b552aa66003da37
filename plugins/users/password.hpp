// Hashes of passwords: PBKDF2 with SHA-512, in the form of Mosquitto's password file, "$7$ITERATIONS$SALT$HASH".
#pragma once

#include <string>
#include <string_view>

namespace sluice::users {

/// With a new salt. Invalid if the password is empty, too long, or has a control character.
std::string hash_password(std::string_view password);

/// Invalid unless it has that form, and is neither too quick nor too slow.
void check_hash(std::string_view hash);

/// An empty hash matches nothing, and takes the usual time.
bool matches_hash(std::string_view password, std::string_view hash);

std::string random_salt();

/// Quick, and so not for a password that is stored.
std::string keyed_digest(std::string_view text, std::string_view key);

}  // namespace sluice::users

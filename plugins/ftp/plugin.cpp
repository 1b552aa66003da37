#include <sluice/transfer/remote.hpp>

#include "ftp_account.hpp"

SLUICE_PLUGIN(plugin) { sluice::transfer::add_file_server<sluice::ftp::FtpAccount>(plugin); }

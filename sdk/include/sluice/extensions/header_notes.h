// What one step tells later ones about a header, without a sender or a receiver having a part in it.
#pragma once

/// The note of this name, followed by a header's name in lower case, is about that header as it is now. The host
/// forgets it when the header is set or removed, even to the same value, and when the input goes to its next flow.
#define SLUICE_HEADER_NOTE "host/about-header/"

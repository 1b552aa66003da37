cmake_minimum_required(VERSION 3.25)
project(CreditRequest LANGUAGES CXX)

find_package(Sluice REQUIRED)
sluice_add_plugin(credit-request VERSION 1.0.0 SOURCES credit_request.cpp LIBRARIES Sluice::payload)

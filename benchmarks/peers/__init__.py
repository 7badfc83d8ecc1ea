"""The same job done without regress. Usage: python SCRIPT CASES.json CONCURRENCY [aiohttp]"""

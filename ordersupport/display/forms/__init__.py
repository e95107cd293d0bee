"""The form in which a student questions an agent.

question.py and returns.py each make one. form.py has its controls, and session.py asks the agent.
"""
